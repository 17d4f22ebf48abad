#include "classify/tree/split.hpp"

#include <cmath>

#include "base/checks.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>;

double x_log_x(double x) {
  return x > 0 ? x * std::log(x) : 0;
}

/// Whole numbers are summed on top of the bits of 2^52, which makes them doubles for free.
template <class Count>
constexpr double bias = std::is_integral_v<Count> ? 0x1p52 : 0;

/// The sums of the rows left of a threshold, at each place where the cells rise.
struct Candidates {
  static constexpr Index most = 256;

  alignas(64) double weights[most + lanes];
  alignas(64) double squares[most + lanes];  ///< Of the class weights; or the sum of x log x.
  alignas(64) double crosses[most + lanes];  ///< Of the class weights with the node's.
};

}  // namespace

double purity(std::span<const double> weights, bool entropy) {
  double total = 0, sum = 0;
  for (const double weight : weights) {
    total += weight;
    sum += entropy ? x_log_x(weight) : weight * weight;
  }
  return entropy ? sum - x_log_x(total) : total > 0 ? sum / total : 0;
}

template <class Entry>
SplitFinder<Entry>::SplitFinder(const TreeSample& sample, const SortedColumns<Entry>& columns,
                                const TreeOptions& options, double least_weight)
    : sample_(sample),
      columns_(columns),
      options_(options),
      least_weight_(least_weight),
      is_categorical_(sample.data.cols()),
      has_counts_(sample.weights.empty() && sample.rows.count < 1 << 26) {
  for (const Index col : options.categorical) is_categorical_[col] = true;
  if (!has_counts_ || !options.entropy) return;
  entropies_.resize(sample.rows.count + 1);
  for (Index count = 0; count <= sample.rows.count; ++count) entropies_[count] = x_log_x(count);
}

/// A plain loop keeps the running sums, and the scores are then taken a pack at a time.
template <class Entry>
template <class Count, bool Entropy>
bool SplitFinder<Entry>::scan(const NodeRows& node, Index col, Index missing, bool missing_go_left,
                              Split& best) const {
  constexpr bool is_counted = std::is_integral_v<Count>;
  const Index classes = std::ssize(node.totals), count = node.range.count;
  const Entry* const entries = columns_.entries(col) + node.range.first;
  const auto entropy = [table = entropies_.data()](Count x) {
    if constexpr (is_counted) return table[x];
    return x_log_x(x);
  };
  struct Class {
    Count left, total;
    double term;  // For entropy: its x log x on both sides.
  };
  const Scratch<Class> memory(classes);
  Class* __restrict const state = memory.data();
  double total_squares = 0, terms = 0;
  for (Index k = 0; k < classes; ++k) {
    state[k] = {0, static_cast<Count>(node.totals[k]), 0};
    total_squares += node.totals[k] * node.totals[k];
    if constexpr (Entropy) terms += state[k].term = entropy(state[k].total);
  }
  Count weight = std::bit_cast<Count>(bias<Count>), squares = weight, crosses = weight;
  const Entry mask = columns_.class_mask();
  const auto move_left = [&](Entry entry) {
    Class& own = state[entry >> 1 & mask];
    Count step = 1;
    if constexpr (!is_counted) step = weight_of(sample_.weights, columns_.row_of(entry));
    const Count before = std::exchange(own.left, own.left + step);
    weight += step;
    if constexpr (Entropy) {
      const double term = entropy(before + step) + entropy(own.total - before - step);
      terms += term - std::exchange(own.term, term);
    } else {
      squares += step * (2 * before + step);
      crosses += step * own.total;
    }
  };

  const Index ahead = missing_go_left ? missing : 0;
  const Index first = std::max<Index>(1, options_.min_samples_leaf - ahead);
  const Index end = count - ahead - options_.min_samples_leaf + 1;
  for (Index i = count - ahead; i < count; ++i) move_left(entries[i]);
  for (Index i = 0; i < std::min(first, end); ++i) move_left(entries[i]);
  bool varies = options_.min_samples_leaf > 1;
  Candidates found;
  for (Index start = first; start < end; start += Candidates::most) {
    Index size = 0;
    for (const Entry entry : std::span(entries + start, std::min(Candidates::most, end - start))) {
      found.weights[size] = std::bit_cast<double>(weight);
      found.squares[size] = Entropy ? terms : std::bit_cast<double>(squares);
      if constexpr (!Entropy) found.crosses[size] = std::bit_cast<double>(crosses);
      size += entry & 1;
      move_left(entry);
    }
    if (size == 0) continue;
    varies = true;
    for (double* cells : {found.weights, found.squares, found.crosses}) {
      Pack(bias<Count>).store(cells + size);
    }
    Pack lowest = infinity;  // Of minus the scores.
    for (Index i = 0; i < size; i += lanes) {
      const Pack left = Pack::load(found.weights + i) - bias<Count>, right = node.weight - left;
      Pack loss = Pack::load(found.squares + i);
      if constexpr (Entropy && is_counted) {
        loss = Pack::from([&](Index j) {
                 const auto x = static_cast<Count>(found.weights[i + j] - bias<Count>);
                 return entropy(x) + entropy(count - x);
               }) -
               loss;
      } else if constexpr (Entropy) {
        loss = left * log(left) + right * log(right) - loss;
      } else {
        const Pack own = loss - bias<Count>, crossed = Pack::load(found.crosses + i) - bias<Count>;
        // Rounding must not make a light side purer than pure.
        const Pack other = min(total_squares - crossed + (own - crossed), right * right);
        loss = (own * right + other * left) / (left * right * -1.0);
      }
      loss = select(Pack(least_weight_) < min(left, right), loss, infinity);
      loss.store(found.squares + i);
      lowest = min(lowest, loss);
    }
    const double score = -lowest.least();
    if (!(score > best.score + node.tie())) continue;
    Index place = 0, position = start;
    while (-found.squares[place] < score - node.tie()) ++place;
    for (; place > 0 || !(entries[position] & 1); ++position) place -= entries[position] & 1;
    best = {score, col, position, missing_go_left, missing};
  }
  return varies;
}

template <class Entry>
bool SplitFinder<Entry>::search_categories(const NodeRows& node, Index col, Split& best) const {
  const Entry* const entries = columns_.entries(col) + node.range.first;
  std::vector<Range> groups;
  for (Index i = 0; i < node.range.count; ++i) {
    if (i == 0 || entries[i] & 1) groups.push_back({i, 0});
    ++groups.back().count;
  }
  if (groups.size() < 2) return false;
  RowMatrix weights = RowMatrix::Zero(std::ssize(groups), std::ssize(node.totals));
  for (Index g = 0; g < weights.rows(); ++g) {
    for (const Entry entry : std::span(entries + groups[g].first, groups[g].count)) {
      weights(g, columns_.class_of(entry)) += weight_of(sample_.weights, columns_.row_of(entry));
    }
  }
  std::vector<char> chosen;
  const double score = best_subset(weights, groups, options_, least_weight_, chosen);
  if (!(score > best.score + node.tie())) return true;
  double weight = 0;
  for (Index g = 0; g < weights.rows(); ++g) weight += chosen[g] * weights.row(g).sum();
  best = {score, col};
  const double excess = 2 * weight - node.weight;  // The lighter side goes left.
  const bool left = std::abs(excess) <= node.tie() ? chosen[0] : excess < 0;
  for (Index g = 0; g < weights.rows(); ++g) {
    if (chosen[g] == left) best.groups.push_back(groups[g]);
  }
  return true;
}

template <class Entry>
bool SplitFinder<Entry>::improve(const NodeRows& node, Index col, Split& best) const {
  if (is_categorical_[col]) return search_categories(node, col, best);
  Index missing = 0;
  if (columns_.may_have_missing(col)) {
    const std::span entries(columns_.entries(col) + node.range.first, node.range.count);
    missing = entries.end() - std::ranges::partition_point(entries, [&](Entry entry) {
                return !std::isnan(sample_.data(columns_.row_of(entry), col));
              });
  }
  const auto method = has_counts_ ? (options_.entropy ? &SplitFinder::scan<std::int64_t, true>
                                                      : &SplitFinder::scan<std::int64_t, false>)
                                  : (options_.entropy ? &SplitFinder::scan<double, true>
                                                      : &SplitFinder::scan<double, false>);
  const bool varies = (this->*method)(node, col, missing, false, best);
  if (varies && missing > 0) (this->*method)(node, col, missing, true, best);
  return varies;
}

template class SplitFinder<std::uint32_t>;
template class SplitFinder<std::uint64_t>;

}  // namespace covary
