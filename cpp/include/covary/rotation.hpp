#pragma once

#include <cstdint>
#include <optional>

#include "covary/matrix.hpp"
#include "covary/runtime.hpp"

namespace covary {

enum class RotationMethod {
  varimax,    ///< Orthogonal: the most variance of each factor's squared loadings.
  quartimax,  ///< Orthogonal: the largest sum of fourth powers.
  promax,     ///< Oblique: least squares toward a power of the varimax loadings.
  oblimin,    ///< Oblique: the least products of a row's squared loadings.
  geomin,     ///< Oblique: the least geometric means of a row's squared loadings.
};

struct RotationOptions {
  RotationMethod method = RotationMethod::varimax;
  /// Whether rows have unit length while they are rotated (Kaiser). By default only for varimax
  /// and promax, as in R.
  std::optional<bool> normalize = {};
  double power = 4;     ///< Promax's.
  double gamma = 0;     ///< Oblimin's; larger lets the factors correlate more.
  double delta = 0.01;  ///< What geomin adds to each squared loading.
  Index n_init = 10;    ///< The loadings as given, and then random turns of them; the best wins.
  Index max_iter = 5000;
  std::uint64_t seed = 0;
};

/// Factors come in order of falling explained variance, each with a positive sum of loadings.
struct Rotation {
  Matrix loadings;            ///< Columns x factors: the given loadings times `matrix`.
  Matrix matrix;              ///< Factors x factors.
  Matrix factor_correlation;  ///< With which `loadings` imply the same covariance as before.
  Convergence convergence;
};

/// Turns columns x factors `loadings` toward simple structure, by gradient projection (Jennrich
/// 2001, 2002). Rows and factors of zeros take no part. O(p k^2) an iteration.
Rotation rotate(const DataView& loadings, const RotationOptions& options = {});

}  // namespace covary
