#include <cmath>

#include "base/checks.hpp"
#include "numeric/cholesky.hpp"
#include "numeric/moments.hpp"

namespace covary {

Matrix checked_covariance(const DataView& covariance) {
  constexpr double rounding = 1e-6;  // Of a correlation: lets through what float32 leaves.
  const Index size = covariance.rows();
  if (size < 1 || covariance.cols() != size) {
    fail({"the covariance must be square; it is ", size, " x ", covariance.cols()});
  }
  require_memory(32.0 * size * size, "the covariance", "use fewer columns");
  check_finite(covariance, "the covariance");
  RowVector deviations(size);
  for (Index i = 0; i < size; ++i) {
    if (covariance(i, i) < 0) fail({"the variance of column ", i, " is negative"});
    deviations[i] = std::sqrt(covariance(i, i));
  }
  if (!std::isfinite(deviations.squaredNorm())) fail({"the sum of the variances overflows"});

  Matrix result(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double bound = deviations[i] * deviations[j], cell = covariance(i, j);
      if (std::abs(cell - covariance(j, i)) > rounding * bound) {
        fail({"the covariance is not symmetric: it has ", cell, " and ", covariance(j, i),
              " for column ", i, " and column ", j});
      }
      if (std::abs(cell) > (1 + rounding) * bound) {
        fail({"the covariance is not positive semi-definite: the correlation of column ", i,
              " and column ", j, " is outside -1 to 1"});
      }
      result(i, j) = result(j, i) = cell / 2 + covariance(j, i) / 2;
    }
  }
  Matrix lifted = scaled(result, (deviations.array() > 0).select(deviations.cwiseInverse(), 1));
  as_eigen(lifted).diagonal().array() += rounding * size;
  if (!Cholesky::of(lifted, 0)) {
    fail({"the covariance is not positive semi-definite: it has a negative eigenvalue"});
  }
  return result;
}

}  // namespace covary
