#pragma once

#include "covary/probabilistic_pca.hpp"
#include "numeric/dense.hpp"

namespace covary {

/// A noise variance below this share of a column's variance is rounding error.
inline constexpr double least_noise_share = 1e-12;

/// The bound on the noise variance. Throws if no column varies.
double least_noise(const RowVector& variances);

struct SphericalFit {
  Vector mean;
  RowMatrix loadings;  ///< Orthogonal rows, of falling length.
  double noise_variance;
  bool noise_at_bound;
  double n_samples;
  Vector log_likelihoods;
  Convergence convergence;
};

/// Maximises the likelihood of the observed cells, for fewer `factors` than columns.
SphericalFit fit_spherical_em(const DataView& data, Weights weights, Index factors,
                              const ProbabilisticPcaOptions& options);

}  // namespace covary
