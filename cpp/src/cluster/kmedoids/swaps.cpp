#include "cluster/kmedoids/swaps.hpp"

#include "base/checks.hpp"
#include "base/scratch.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index most_width = 512;  // Candidates whose scores stay in the cache.
constexpr double tie = 1e-12;      // Totals this close differ only by rounding.

void add_object(const double* cells, Index width, double weight, double nearest, double second,
                double* totals, double* losses) {
  for (Index i = 0; i < width; i += simd::lanes<double>) {
    const Pack cell = Pack::load(cells + i), with = min(cell, Pack(nearest));
    fma(with, weight, Pack::load(totals + i)).store(totals + i);
    fma(min(cell, Pack(second)) - with, weight, Pack::load(losses + i)).store(losses + i);
  }
}

}  // namespace

void MedoidSearch::Standing::offer(double dissimilarity, Index index) {
  if (!(dissimilarity < second)) return;
  second = dissimilarity;
  second_cluster = static_cast<std::int32_t>(index);
  if (second < nearest) std::swap(nearest, second), std::swap(cluster, second_cluster);
}

MedoidSearch::MedoidSearch(const Table& table, Weights weights)
    : table_(table), weights_(weights), is_medoid_(table.rows()), standings_(table.rows()) {}

RowVector MedoidSearch::row_of(Index object) const {
  RowVector row(round_up(table_.cols(), Table::step));
  table_.fill({object, 1}, {0, table_.cols()}, {row.data(), 0});
  row[object] = 0;
  return row;
}

bool MedoidSearch::can_join(Index object) const {
  return !is_medoid_[object] && weight_of(weights_, object) > 0;
}

void MedoidSearch::place(Index cluster, Index medoid, RowVector row) {
  const bool replaces = cluster < std::ssize(medoids_);
  if (replaces) is_medoid_[medoids_[cluster]] = false;
  medoids_.resize(medoids_.size() + !replaces);
  rows_.resize(medoids_.size());
  is_medoid_[medoids_[cluster] = static_cast<std::int32_t>(medoid)] = true;
  const double* const cells = (rows_[cluster] = std::move(row)).data();
  changes_.clear();
  double total = 0;
  for (Index i = 0; i < table_.rows(); ++i) {
    Standing& standing = standings_[i];
    if (replaces && (standing.cluster == cluster || standing.second_cluster == cluster)) {
      changes_.push_back({i, std::exchange(standing, {})});
      for (Index j = 0; j < std::ssize(rows_); ++j) standing.offer(rows_[j][i], j);
    } else if (cells[i] < standing.second) {
      changes_.push_back({i, standing});
      standing.offer(cells[i], cluster);
    }
    total += weight_of(weights_, i) * standing.nearest;
  }
  if (std::isinf(total_ = total)) fail({"the sum of the dissimilarities overflows; rescale them"});
}

void MedoidSearch::add(Index medoid) {
  place(std::ssize(medoids_), medoid, row_of(medoid));
}

void MedoidSearch::seed(Index count, MedoidSeeding seeding, Random& random) {
  if (seeding == MedoidSeeding::build) return build(count);
  Vector masses(table_.rows());
  while (std::ssize(medoids_) < count) {
    const bool by_distance = seeding != MedoidSeeding::random && total_ > 0 && !medoids_.empty();
    double total = 0;
    for (Index i = 0; i < table_.rows(); ++i) {
      const double mass = by_distance ? standings_[i].nearest : !is_medoid_[i];
      masses[i] = total += weight_of(weights_, i) * mass;
    }
    const double target = std::min(random.uniform() * total, std::nextafter(total, 0.0));
    add(std::ranges::upper_bound(masses, target) - masses.begin());
    check_cancelled();
  }
}

void MedoidSearch::build(Index count) {
  for (score({0, table_.cols()});; rescore()) {
    Index best = -1;
    for (Index i = 0; i < table_.cols(); ++i) {
      if (can_join(i) && (best < 0 || scores_(0, i) < scores_(0, best) * (1 - tie))) best = i;
    }
    add(best);
    if (std::ssize(medoids_) == count) return;
  }
}

/// Calls `visit(positions, candidates, scores)` for parts of `count` objects and of the candidates.
template <class Visit>
void MedoidSearch::add_in_parts(Index count, Visit&& visit) {
  const double cycles = table_.cycles() * count * candidates_.count;
  const Index across = ceil_div(candidates_.count, most_width), height = scores_.rows();
  const Index down = task_count(cycles / across, std::min(8 / across, count / (4 * height)));
  RowMatrix others = RowMatrix::Zero((down - 1) * height, scores_.cols());
  parallel_for(down * across, cycles, [&](Index task) {
    const Index part = task / across;
    const Range cols = share(candidates_.count, across, task % across, Table::step);
    double* const target = part ? &others((part - 1) * height, 0) : scores_.data();
    visit(share(count, down, part), Range{candidates_.first + cols.first, cols.count},
          Padded<double>{target + cols.first, scores_.cols()});
  });
  for (Index part = 1; part < down; ++part)
    scores_ += others.middleRows((part - 1) * height, height);
}

void MedoidSearch::score(Range candidates) {
  constexpr Index height = 4;
  candidates_ = candidates;
  scores_.setZero(2 + std::ssize(medoids_), round_up(candidates.count, Table::step));
  scored_total_ = total_;
  add_in_parts(table_.rows(), [&](Range objects, Range cols, Padded<double> scores) {
    alignas(64) double cells[height * most_width] = {};
    for_each_block(objects, height, [&](Range rows) {
      table_.fill(rows, cols, {cells, most_width});
      for (Index i = rows.first; i < rows.end(); ++i) {
        const Standing& now = standings_[i];
        add_object(cells + (i - rows.first) * most_width, cols.count, weight_of(weights_, i),
                   now.nearest, now.second, scores.data, scores.row(1 + now.cluster));
      }
    });
  });
}

void MedoidSearch::rescore() {
  constexpr double least_share = 1e-2;  // Of the total: beyond that, updates would cancel digits.
  if (2 * std::ssize(changes_) > table_.rows() || total_ < least_share * scored_total_) {
    return score(candidates_);
  }
  if (scores_.rows() <= std::ssize(medoids_)) {
    scores_.conservativeResizeLike(RowMatrix::Zero(2 * scores_.rows(), scores_.cols()));
  }
  add_in_parts(std::ssize(changes_), [&](Range part, Range cols, Padded<double> scores) {
    alignas(64) double cells[most_width] = {};
    for (const auto& [object, was] : std::span(changes_).subspan(part.first, part.count)) {
      const Standing& now = standings_[object];
      const double weight = weight_of(weights_, object);
      table_.fill({object, 1}, cols, {cells, most_width});
      add_object(cells, cols.count, -weight, was.nearest, was.second, scores.data,
                 scores.row(1 + was.cluster));
      add_object(cells, cols.count, weight, now.nearest, now.second, scores.data,
                 scores.row(1 + now.cluster));
    }
  });
}

bool MedoidSearch::swap_once() {
  const auto losses = scores_.middleRows(1, std::ssize(medoids_));
  RowVector totals = losses.row(0);
  for (Index j = 1; j < losses.rows(); ++j) totals = totals.cwiseMin(losses.row(j));
  totals += scores_.row(0);
  while (total_ > 0) {
    Index best = -1, cluster;
    double least = total_;
    for (Index i = 0; i < candidates_.count; ++i) {
      if (totals[i] < least * (1 - tie) && can_join(candidates_.first + i))
        least = totals[best = i];
    }
    if (best < 0) break;
    losses.col(best).minCoeff(&cluster);
    // The scores round, so only a sum that is taken afresh can promise that the swaps will end.
    RowVector row = row_of(candidates_.first + best);
    totals[best] = 0;
    for (Index i = 0; i < table_.rows(); ++i) {
      const Standing& now = standings_[i];
      totals[best] += weight_of(weights_, i) *
                      std::min(row[i], now.cluster == cluster ? now.second : now.nearest);
    }
    if (!(totals[best] < total_ * (1 - tie))) continue;
    place(cluster, candidates_.first + best, std::move(row));
    rescore();
    return true;
  }
  return false;
}

Convergence MedoidSearch::swap_eagerly(Index max_passes) {
  const Index width = table_.cols() > 8 * most_width ? most_width : most_width / 2;
  const Index blocks = ceil_div(table_.cols(), width);
  // The best of many swaps leads steeply into the nearest optimum. A start among a few candidates
  // at a time ends in a lower one, on average. One block is left to its best swaps, which do not
  // depend on the order of the rows.
  constexpr Index most_windows = 8;
  const Index windows = ceil_div(table_.cols(), Table::step), few = std::min(windows, most_windows);
  for (Index i = 0; i < few && blocks > 1 && max_passes > 0; ++i) {
    score(share(table_.cols(), windows, i * windows / few, Table::step));
    while (swap_once()) check_cancelled();
  }
  for (Index step = 0, settled = 0;; ++step) {
    if (settled == blocks || step == max_passes * blocks) {
      return {settled == blocks || max_passes == 0, ceil_div(step, blocks)};
    }
    score(share(table_.cols(), blocks, step % blocks, Table::step));
    for (++settled; swap_once(); check_cancelled()) settled = 1;
    if ((step + 1) % blocks == 0) report({"k-medoids", (step + 1) / blocks, max_passes, total_});
  }
}

Convergence MedoidSearch::swap_best(Index max_swaps) {
  if (max_swaps == 0) return {};
  score({0, table_.cols()});
  for (Index swaps = 1; swaps <= max_swaps; ++swaps) {
    if (!swap_once()) return {true, swaps};
    report({"k-medoids", swaps, max_swaps, total_});
  }
  return {false, max_swaps};
}

}  // namespace covary
