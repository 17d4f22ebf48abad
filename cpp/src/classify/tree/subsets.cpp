// With two classes, the best subset of categories is a run in the order of one class's share
// (Fisher 1958). With more, all subsets of a few categories are tried; of many, the runs in each
// class's order, and then single moves.
#include "classify/tree/split.hpp"

namespace covary {
namespace {

class SubsetSearch {
 public:
  SubsetSearch(const RowMatrix& weights, const std::vector<Range>& groups,
               const TreeOptions& options, double least_weight)
      : weights_(weights),
        groups_(groups),
        options_(options),
        least_weight_(least_weight),
        totals_(weights.colwise().sum()),
        tie_(1e-13 * totals_.sum()) {
    restart();
  }

  void restart() {
    is_in_.assign(groups_.size(), false);
    inside_.setZero(totals_.size());
    rows_ = 0;
  }

  void flip(Index group) {
    const int sign = (is_in_[group] ^= 1) ? 1 : -1;
    inside_ += sign * weights_.row(group);
    rows_ += sign * groups_[group].count;
  }

  /// Returns whether the subset in hand is the best so far.
  bool offer() {
    outside_ = totals_ - inside_;
    if (std::min(rows_, groups_.back().end() - rows_) < options_.min_samples_leaf ||
        std::min(inside_.sum(), outside_.sum()) <= least_weight_) {
      return false;
    }
    const std::size_t classes = totals_.size();
    const double own = purity({inside_.data(), classes}, options_.entropy) +
                       purity({outside_.data(), classes}, options_.entropy);
    if (!(own > score + tie_)) return false;
    score = own;
    return true;
  }

  void try_all() {
    for (std::size_t code = 1; code < std::size_t{1} << (groups_.size() - 1); ++code) {
      flip(std::countr_zero(code));
      if (offer()) best = is_in_;
    }
  }

  void try_runs(Index k) {
    const RowVector shares = weights_.col(k).cwiseQuotient(weights_.rowwise().sum()).transpose();
    const std::vector<Index> order = rising_order(shares);
    restart();
    Index length = 0;
    for (Index i = 0; i + 1 < std::ssize(order); ++i) {
      flip(order[i]);
      if (offer()) length = i + 1;
    }
    if (length > 0) best.assign(order.size(), false);
    for (Index i = 0; i < length; ++i) best[order[i]] = true;
  }

  void try_moves() {
    constexpr int most_rounds = 10;
    restart();
    for (Index group = 0; group < std::ssize(best); ++group) {
      if (best[group]) flip(group);
    }
    for (int round = 0, has_moved = true; has_moved && round < most_rounds; ++round) {
      has_moved = false;
      for (Index group = 0; group < std::ssize(best); ++group) {
        flip(group);
        offer() ? void(has_moved = true) : flip(group);
      }
    }
    best = is_in_;
  }

  double score = -infinity;
  std::vector<char> best;

 private:
  const RowMatrix& weights_;
  const std::vector<Range>& groups_;
  const TreeOptions& options_;
  double least_weight_;
  RowVector totals_;
  double tie_;
  std::vector<char> is_in_;
  RowVector inside_, outside_;
  Index rows_ = 0;
};

}  // namespace

double best_subset(const RowMatrix& weights, const std::vector<Range>& groups,
                   const TreeOptions& options, double least_weight, std::vector<char>& chosen) {
  constexpr Index most_exhaustive = 12;
  SubsetSearch search(weights, groups, options, least_weight);
  const std::vector<Index> present = positive_places(weights.colwise().sum());
  const bool has_limits = options.min_samples_leaf > 1 || options.min_weight_fraction_leaf > 0;
  if (present.size() == 2 && !has_limits) {
    search.try_runs(present[0]);
  } else if (weights.rows() <= most_exhaustive) {
    search.try_all();
  } else {
    for (const Index k : present) search.try_runs(k);
    search.try_moves();
  }
  chosen = std::move(search.best);
  return search.score;
}

}  // namespace covary
