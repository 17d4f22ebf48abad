#include "reduce/scaling/stress.hpp"

#include <cmath>

namespace covary {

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
    for (Index j = first; j < end && sammon_floor > 0; ++j)
      row[j] /= std::max(cells[j], sammon_floor);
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
  quiet_steps_ = gain < eps_ * at.value + least_ ? quiet_steps_ + 1 : 0;
  return quiet_steps_ == 2 || at.value <= least_;
}

RowVector Stress::curvature(const RowVector& object_weights, Index dimensions, double total) const {
  RowVector one = RowVector::Ones(padded_);
  one.head(count_) = object_weights * (2 / total * count_ / (count_ - 1));
  return one.replicate(1, dimensions);
}

}  // namespace covary
