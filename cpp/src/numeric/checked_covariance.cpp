#include <atomic>
#include <cmath>

#include "base/checks.hpp"
#include "numeric/cholesky.hpp"
#include "numeric/moments.hpp"

namespace covary {
namespace {

constexpr double rounding = 1e-6;  ///< Of a correlation: lets through what float32 leaves.

bool is_symmetric(double cell, double mirror, double bound) {
  return std::abs(cell - mirror) <= rounding * bound;
}

bool is_within(double cell, double bound) {
  return std::abs(cell) <= (1 + rounding) * bound;
}

void name_bad_cell(const DataView& covariance, const RowVector& deviations) {
  check_finite(covariance, "the covariance");
  for (Index i = 0; i < covariance.rows(); ++i) {
    if (covariance(i, i) < 0) fail({"the variance of column ", i, " is negative"});
    for (Index j = 0; j < i; ++j) {
      const double bound = deviations[i] * deviations[j], cell = covariance(i, j);
      if (!is_symmetric(cell, covariance(j, i), bound)) {
        fail({"the covariance is not symmetric: it has ", cell, " and ", covariance(j, i),
              " for column ", i, " and column ", j});
      }
      if (!is_within(cell, bound)) {
        fail({"the covariance is not positive semi-definite: the correlation of column ", i,
              " and column ", j, " is outside -1 to 1"});
      }
    }
  }
  fail({"the sum of the variances overflows"});
}

}  // namespace

Matrix checked_covariance(const DataView& covariance) {
  const Index size = covariance.rows();
  if (size < 1 || covariance.cols() != size) {
    fail({"the covariance must be square; it is ", size, " x ", covariance.cols()});
  }
  require_memory(32.0 * size * size, "the covariance", "use fewer columns");
  const RowVector deviations =
      RowVector::NullaryExpr(size, [&](Index i) { return std::sqrt(covariance(i, i)); });

  constexpr Index block_rows = 16;  // Their mirror images share cache lines.
  Matrix result(size, size);
  std::atomic<bool> sound = std::isfinite(deviations.squaredNorm());
  parallel_blocks(size, block_rows, 2.0 * size, [&](Range rows) {
    covariance.visit([&](auto cells) {
      bool fine = true;
      for (Index j = 0; j < rows.end(); ++j) {
        for (Index i = std::max(j, rows.first); i < rows.end(); ++i) {
          const double cell = cells(i, j), mirror = cells(j, i);
          const double bound = deviations[i] * deviations[j];
          fine &= is_symmetric(cell, mirror, bound) && is_within(cell, bound);
          result(i, j) = result(j, i) = cell / 2 + mirror / 2;
        }
      }
      if (!fine) sound = false;
    });
  });
  if (!sound) name_bad_cell(covariance, deviations);

  Matrix lifted = scaled(result, (deviations.array() > 0).select(deviations.cwiseInverse(), 1));
  as_eigen(lifted).diagonal().array() += rounding * size;
  if (!Cholesky::of(std::move(lifted), 0)) {
    fail({"the covariance is not positive semi-definite: it has a negative eigenvalue"});
  }
  return result;
}

Vector checked_mean(std::span<const double> mean, Index cols, double n_samples) {
  if (!mean.empty() && std::ssize(mean) != cols) {
    fail({"mean has ", mean.size(), " entries, but the covariance has ", cols, " columns"});
  }
  check_finite({mean.data(), 1, std::ssize(mean)}, "mean");
  if (n_samples != 0) check_at_least("n_samples", n_samples, 2);
  return mean.empty() ? Vector(cols) : Vector(mean.begin(), mean.end());
}

}  // namespace covary
