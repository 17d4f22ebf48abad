#include "reduce/pca/dimension.hpp"

#include <cmath>
#include <limits>
#include <numbers>

namespace covary {

Index count_for_fraction(const RowVector& values, double fraction) {
  const double target = fraction * values.sum();
  Index count = 0;
  for (double explained = 0; count < values.size() && explained <= target; ++count) {
    explained += values[count];
  }
  return count;
}

Index minka_dimension(const RowVector& values, Index cols, double n_samples) {
  const Index varying = (values.array() > 0).count();
  if (varying < cols) return varying;  // No noise is left, so the evidence is unbounded.

  using std::numbers::pi;
  const Eigen::ArrayXd lambda = values.transpose() / values[0];
  double prior = 0, log_values = 0, fixed_curvature = 0;
  double best_evidence = -std::numeric_limits<double>::infinity();
  Index best = 1;
  for (Index k = 1; k < cols; ++k) {
    const double newest = lambda[k - 1], half = (cols - k + 1) / 2.0;
    const double noise = lambda.tail(cols - k).mean(), free = cols * k - k * (k + 1) / 2.0;
    prior += std::lgamma(half) - half * std::log(pi) - std::log(2.0);
    log_values += std::log(newest);
    fixed_curvature += (newest - lambda.tail(cols - k)).log().sum() +
                       (1 / newest - lambda.head(k - 1).inverse()).log().sum();
    const double curvature = fixed_curvature + free * std::log(n_samples) +
                             (cols - k) * (1 / noise - lambda.head(k).inverse()).log().sum();
    const double evidence = prior - n_samples / 2 * (log_values + (cols - k) * std::log(noise)) +
                            (free + k) / 2 * std::log(2 * pi) - curvature / 2 -
                            k / 2.0 * std::log(n_samples);
    if (std::isfinite(evidence) && evidence > best_evidence) {
      best_evidence = evidence;
      best = k;
    }
  }
  return best;
}

}  // namespace covary
