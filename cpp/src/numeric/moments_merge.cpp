// The members of Scatter and Moments: what can be done with moments once they are computed.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "covary/moments.hpp"
#include "numeric/centred.hpp"

namespace covary {

Vector Scatter::diagonal() const {
  if (!is_root) return to_vector(as_eigen(cells).diagonal());
  Vector squares(cols());
  for (Index row = 0; row < cells.rows(); ++row) {
    as_eigen(squares) += as_eigen(cells).row(row).cwiseAbs2();
  }
  return squares;
}

Matrix Scatter::dense() const {
  if (!is_root) return cells;
  require_memory(16.0 * cols() * cols(), "a columns x columns matrix", "use fewer columns");
  return cross_products(cells.view());
}

double Moments::total_weight() const {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

double Moments::n_samples() const {
  return observations(total_weight(), rows);
}

double Moments::count_per_weight() const {
  const double total = total_weight();
  return total > 0 ? n_samples() / total : 1;
}

double Moments::degrees_of_freedom() const {
  return n_samples() - (as_eigen(weights).array() > 0).count();
}

void Moments::merge(const Moments& other) {
  if (other.empty()) return;
  if (empty()) {
    *this = other;
    return;
  }
  if (other.means.rows() != means.rows() || other.means.cols() != means.cols()) {
    fail({"cannot merge moments of ", other.means.rows(), " groups and ", other.means.cols(),
          " columns into those of ", means.rows(), " and ", means.cols()});
  }
  Moments merged{rows + other.rows, weights, means, {}, from_float32 || other.from_float32};
  // Each group adds the outer product of the gap between its two means.
  RowMatrix gaps = as_eigen(other.means) - as_eigen(means);
  for (Index group = 0; group < means.rows(); ++group) {
    const double total = merged.weights[group] += other.weights[group];
    const double portion = total > 0 ? other.weights[group] / total : 0;
    as_eigen(merged.means).row(group) += portion * gaps.row(group);
    gaps.row(group) *= std::sqrt(weights[group] * portion);
  }
  if (scatter.is_root && other.scatter.is_root) {
    const Index own = scatter.cells.rows(), others = other.scatter.cells.rows();
    merged.scatter = {Matrix(own + others + gaps.rows(), gaps.cols()), true};
    auto stack = as_eigen(merged.scatter.cells);
    stack.topRows(own) = as_eigen(scatter.cells);
    stack.middleRows(own, others) = as_eigen(other.scatter.cells);
    stack.bottomRows(gaps.rows()) = gaps;
  } else {
    merged.scatter.cells = scatter.dense();
    as_eigen(merged.scatter.cells) += as_eigen(other.scatter.dense());
    add_product(as_eigen(merged.scatter.cells), gaps.transpose(), gaps);
  }
  const Vector squares = merged.scatter.diagonal();
  if (!std::isfinite(std::accumulate(squares.begin(), squares.end(), merged.total_weight()))) {
    fail({"the arithmetic overflows in merging the chunks; rescale the data"});
  }
  *this = std::move(merged);
}

void Moments::validate(Index groups, Index cols) const {
  if (empty() && means.empty() && scatter.cells.empty()) return;
  require_intact(std::ssize(weights) == groups && means.rows() == groups && means.cols() == cols &&
                     scatter.cols() == cols && (scatter.is_root || scatter.cells.rows() == cols) &&
                     rows >= 0 && std::ranges::all_of(weights, [](double w) { return w >= 0; }),
                 "moments");
}

}  // namespace covary
