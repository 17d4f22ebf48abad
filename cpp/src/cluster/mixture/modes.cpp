#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "covary/mixture.hpp"
#include "numeric/gaussian/gaussians.hpp"
#include "numeric/sampling.hpp"

namespace covary {
namespace {

/// The deepest dip of the density along the ridge between two components (Ray and Lindsay 2005),
/// as the log of its ratio to the lower of the peaks beside it.
double log_dip(const GaussianMixture& model, const Matrix& precisions, Index first, Index second) {
  constexpr Index steps = 60;
  const Index side = precisions.rows() / model.n_components();
  const auto times = [&](const RowVector& x, const RowMatrix& matrix) {
    return side == 1 ? RowVector(x.cwiseProduct(matrix.row(0))) : RowVector(product(x, matrix));
  };
  const RowMatrix own = as_eigen(precisions).middleRows(first * side, side);
  const RowMatrix other = as_eigen(precisions).middleRows(second * side, side);
  const auto means = as_eigen(model.means);
  Matrix ridge(steps + 1, model.n_features());
  for (Index i = 0; i <= steps; ++i) {
    const double share = 1 / (1 + std::exp(8 - 16.0 * i / steps));
    const auto root = inverse_root((1 - share) * own + share * other);
    if (!root) return 0;
    as_eigen(ridge).row(i) =
        means.row(first) +
        times(times(share * (means.row(second) - means.row(first)), other), inverse_from(*root));
  }
  Vector logs(steps + 1);
  model.log_density(ridge, logs);
  double dip = 0;
  for (Index i = 0; i <= steps; ++i) {
    const auto all = as_eigen(logs);
    dip = std::min(
        dip, logs[i] - std::min(all.head(i + 1).maxCoeff(), all.tail(steps + 1 - i).maxCoeff()));
  }
  return dip;
}

/// The same from counts of the rows in a tube between the two means, since a mixture that is fitted
/// to a plateau has dips that the rows do not. The lowest count is raised by its standard error.
double log_counted_dip(const GaussianMixture& model, const RowMatrix& rows, Index first,
                       Index second) {
  constexpr Index bins = 5, least_peak = 8;
  const Index cols = model.n_features(), side = model.covariances.rows() / model.n_components();
  const auto covariances = as_eigen(model.covariances);
  const auto root = inverse_root(
      (covariances.middleRows(first * side, side) + covariances.middleRows(second * side, side)) /
      2);
  const auto whiten = [&](const RowMatrix& some) {
    const RowMatrix gaps = some.rowwise() - as_eigen(model.means).row(first);
    return side == 1 ? RowMatrix(gaps * root->row(0).asDiagonal()) : product(gaps, *root);
  };
  if (!root) return -infinity;
  const RowMatrix points = whiten(rows);
  const RowVector axis = whiten(as_eigen(model.means).row(second));
  const double square = axis.squaredNorm();
  RowVector counts = RowVector::Zero(bins);
  for (const auto point : points.rowwise()) {
    const double along = point.dot(axis) / square, place = along * (bins - 1) + 0.5;
    if (place >= 0 && place < bins && point.squaredNorm() - along * along * square < cols + 1) {
      ++counts[static_cast<Index>(place)];
    }
  }
  const double valley = counts.segment(1, bins - 2).minCoeff();
  const double peak = std::min(counts.head(2).maxCoeff(), counts.tail(2).maxCoeff());
  return peak < least_peak ? -infinity : std::log((valley + std::sqrt(valley + 1)) / peak);
}

}  // namespace

std::vector<std::int32_t> GaussianMixture::hills(const DataView& data, double least_ratio) const {
  constexpr Index most_rows = 10'000;
  check_columns(data, n_features());
  const Matrix rows = gather_rows(data, representative_rows(data.rows(), {}, most_rows).rows);
  Vector heights(n_components());
  log_density(means, heights);
  const Matrix inverses = precisions();
  struct Pass {
    double height;
    Index first, second;
  };
  std::vector<Pass> passes;
  for (Index i = 0; i < n_components(); ++i) {
    for (Index j = 0; j < i; ++j) {
      const double dip =
          std::max(log_dip(*this, inverses, i, j), log_counted_dip(*this, as_eigen(rows), i, j));
      passes.push_back({std::min(heights[i], heights[j]) + dip, i, j});
    }
  }
  // From the highest pass down, a hill joins a higher one unless its top stands well above it.
  std::ranges::stable_sort(passes, std::greater(), &Pass::height);
  std::vector<std::int32_t> tops(n_components());
  std::iota(tops.begin(), tops.end(), 0);
  for (const Pass& pass : passes) {
    const auto [low, high] = std::minmax({tops[pass.first], tops[pass.second]},
                                         [&](Index a, Index b) { return heights[a] < heights[b]; });
    if (pass.height > heights[low] + std::log(least_ratio)) std::ranges::replace(tops, low, high);
  }
  std::vector<Index> order = falling_order(as_eigen(heights));
  std::erase_if(order, [&](Index k) { return tops[k] != k; });
  for (std::int32_t& top : tops) {
    top = static_cast<std::int32_t>(std::ranges::find(order, top) - order.begin());
  }
  return tops;
}

}  // namespace covary
