// The cube root of a squared Mahalanobis distance is near normal (Wilson and Hilferty 1931). Its
// centre and spread are taken from the rows themselves, and the covariance from those not too far.
#include "covary/outliers.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "covary/pca.hpp"
#include "numeric/centred.hpp"
#include "numeric/distributions.hpp"
#include "numeric/sampling.hpp"

namespace covary {
namespace {

double quantile(Vector values, double share) {
  const double place = share * (values.size() - 1);
  const auto low = values.begin() + static_cast<Index>(place);
  std::ranges::nth_element(values, low);
  const double next = low + 1 == values.end() ? *low : *std::min_element(low + 1, values.end());
  return std::lerp(*low, next, place - std::floor(place));
}

Matrix medians_of(const DataView& data, const LabelView& clusters, std::uint64_t seed) {
  constexpr Index most_rows = 1500;
  Matrix medians(clusters.classes(), data.cols());
  Vector is_member(data.rows());
  for (Index k = 0; k < clusters.classes(); ++k) {
    for (Index row = 0; row < data.rows(); ++row) is_member[row] = clusters[row] == k;
    const Matrix cells =
        gather_rows(data, representative_rows(data.rows(), is_member, most_rows, seed).rows);
    for (Index col = 0; col < data.cols() && !cells.empty(); ++col) {
      medians(k, col) = quantile(to_vector(as_eigen(cells).col(col)), 0.5);
    }
  }
  return medians;
}

Vector squared_distances(const Matrix& rows, const Vector& is_near, std::uint64_t seed) {
  constexpr Index least_rows_per_col = 10, most_rows = 50'000;
  if (rows.rows() < least_rows_per_col * rows.cols()) {
    return to_vector(as_eigen(rows).rowwise().squaredNorm());
  }
  Vector squares(rows.rows());
  fit_pca(gather_rows(rows, representative_rows(rows.rows(), is_near, most_rows, seed).rows))
      .hotelling_t2(rows, squares);
  return squares;
}

}  // namespace

Outliers find_outliers(const DataView& data, const LabelView& clusters, std::uint64_t seed) {
  constexpr double false_alarms = 0.002;
  constexpr double reach = 1.2;  // In deviations: the quantile there measures the spread.
  check_training_data(data, {});
  check_finite(data);
  if (clusters.size() > 0 || clusters.classes() != 1) check_labels(clusters, data.rows());
  if (data.rows() > INT32_MAX) fail({"outliers are sought among fewer than 2^31 rows"});
  require_memory(data.rows() * (8.0 * data.cols() + 32), "a copy of the rows", "pass a sample");
  Outliers found{{}, medians_of(data, clusters, seed)};
  const Matrix rows = Centred{data, Origin(found.centers.view()), {}, clusters}.to_dense();

  const double bar = normal_quantile(1 - false_alarms / data.rows());
  Vector roots, is_near(data.rows(), 1);
  for (int round = 0; round < 2; ++round) {
    roots = squared_distances(rows, is_near, seed);
    for (double& root : roots) root = std::cbrt(root);
    const double middle = quantile(roots, 0.5), high = quantile(roots, normal_cdf(reach));
    const double expected = middle * std::sqrt(2.0 / 9 / data.cols());
    const double spread = std::max({(high - middle) / reach, 0.8 * expected, 1e-9});
    for (Index row = 0; row < data.rows(); ++row) is_near[row] = roots[row] < middle + bar * spread;
  }
  for (std::int32_t row = 0; row < data.rows(); ++row) {
    if (!is_near[row]) found.rows.push_back(row);
  }
  std::ranges::stable_sort(found.rows, std::greater(), [&](Index row) { return roots[row]; });
  return found;
}

}  // namespace covary
