#include "reduce/scaling/stress.hpp"

#include <cmath>

namespace covary {

namespace {

/// The stress, plus a multiple of its curvature on the cells from `first` on.
struct Penalized : Objective {
  Penalized(Stress& inner, Index first, double share)
      : stress(inner), first_cell(first), penalty(share) {}

  Evaluation evaluate(const RowVector& x) override {
    Evaluation at = stress.evaluate(x);
    const Index count = x.size() - first_cell;
    const RowVector pull = penalty * at.curvature.tail(count).cwiseProduct(x.tail(count));
    at.value += pull.dot(x.tail(count)) / 2;
    at.gradient.tail(count) += pull;
    at.curvature.tail(count) *= 1 + penalty;
    return at;
  }
  bool is_estimate_a_bound() const override { return true; }
  bool accept(const Evaluation&, const RowVector& gradient) override {
    return gradient.isZero(1e-9);
  }

  Stress& stress;
  Index first_cell;
  double penalty;
};

}  // namespace

Layout Stress::flatten(Layout layout, Index dimensions) {
  constexpr Index steps = 7;
  RowVector x = Eigen::Map<RowVector>(layout.data(), layout.size());
  const RowVector upper = RowVector::Constant(x.size(), infinity), lower = -upper;
  for (const double penalty : {0.02, 0.04, 0.07, 0.11, 0.16, 0.23, 0.32, 0.45}) {
    Penalized objective(*this, dimensions * padded_, penalty);
    minimize(objective, x, lower, upper, steps);
  }
  return Eigen::Map<Layout>(x.data(), dimensions, padded_);
}

void Pairs::fill(Range rows, Range cols, double* dissimilarities, double* weights) const {
  constexpr Index side = PairTiles<double>::side;
  table.fill(rows, cols, {dissimilarities, side});
  if (given_weights) given_weights->fill(rows, cols, {weights, side});
  for (Index i = 0; i < side; ++i) {
    double *const cells = dissimilarities + i * side, *const row = weights + i * side;
    const Index end = i < rows.count ? cols.count : 0,
                first = rows.first == cols.first ? std::min(i + 1, end) : 0;
    if (!given_weights) std::fill(row + first, row + end, 1.0);
    for (Index j = first; j < end; ++j) {
      const bool present = cells[j] >= 0;
      row[j] = present ? row[j] * weight_factor : 0;
      cells[j] = present ? cells[j] * factor : 0;
    }
    for (Index j = first; j < end && sammon_floor > 0; ++j) {
      row[j] /= std::max(cells[j], sammon_floor);
    }
    for (double* part : {cells, row}) {
      std::fill(part, part + first, 0.0);
      std::fill(part + end, part + side, 0.0);
    }
  }
}

Stress::Run Stress::improve(Layout start, Index max_iter, double eps) {
  eps_ = eps;
  max_iter_ = max_iter;
  quiet_steps_ = 0;
  history_.clear();
  Eigen::Map<RowVector> cells(start.data(), start.size());
  RowVector x = cells;
  const RowVector upper = RowVector::Constant(x.size(), infinity), lower = -upper;
  Convergence convergence = minimize(*this, x, lower, upper, max_iter + 1);
  convergence.iterations = std::clamp<Index>(convergence.iterations - 1, 1, max_iter);
  cells = x;
  return {std::move(start), to_vector(as_eigen(history_).cwiseSqrt()), convergence};
}

bool Stress::accept(const Evaluation& at, const RowVector&) {
  const double gain = history_.empty() ? infinity : history_.back() - at.value;
  if (gain <= 0) return true;
  history_.push_back(at.value);
  report({"stress", std::ssize(history_) - 1, max_iter_, std::sqrt(at.value)});
  // A stress that is tiny already need not settle to as many digits.
  quiet_steps_ =
      gain < eps_ * std::clamp(1e-3, at.value, 1e3 * at.value) + least_ ? quiet_steps_ + 1 : 0;
  return quiet_steps_ == 2 || at.value <= least_;
}

RowVector Stress::curvature(const RowVector& object_weights, Index dimensions, double total) const {
  RowVector one = RowVector::Ones(padded_);
  one.head(count_) = object_weights * (2 / total * count_ / (count_ - 1));
  RowVector all(dimensions * padded_);
  for (Index axis = 0; axis < dimensions; ++axis) all.segment(axis * padded_, padded_) = one;
  return all;
}

}  // namespace covary
