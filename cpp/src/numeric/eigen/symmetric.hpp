// The largest eigenpairs of a symmetric matrix or operator.
#pragma once

#include <functional>

#include "base/function_ref.hpp"
#include "covary/runtime.hpp"
#include "numeric/dense.hpp"

namespace covary {

struct Eigenpairs {
  RowVector values;   ///< In falling order.
  RowMatrix vectors;  ///< Orthonormal rows, of the first `vectors.rows()` values.
  Convergence convergence = {};
};

/// Given all the eigenvalues, how many vectors to compute.
using VectorCount = FunctionRef<Index(const RowVector& values)>;

/// Every eigenvalue, and the leading vectors, from the lower triangle of a finite matrix:
/// Householder reduction, then divide and conquer. O(n^3).
Eigenpairs symmetric_eigen(MatrixView<const double> matrix, VectorCount count);
inline Eigenpairs symmetric_eigen(MatrixView<const double> matrix) {
  return symmetric_eigen(matrix, [](const RowVector& values) { return values.size(); });
}

/// The `count` largest pairs alone. If they are few, that takes little more than the reduction.
Eigenpairs leading_eigen(MatrixView<const double> matrix, Index count);

/// Multiplies rows by the symmetric matrix that it stands for.
using SymmetricOperator = FunctionRef<RowMatrix(const RowMatrix&)>;

struct LanczosOptions {
  Index block = 8;  ///< Vectors a product.
  /// Stops when each |A v - value v| <= max(tol * |value|, floor * largest |value|).
  double tol = 1e-12;
  double floor = 8 * epsilon;
  /// The most vectors to multiply. A run that clearly will not converge in time stops sooner.
  Index budget = 1'000'000;
  /// If set, is shown the estimates so far from the third product on, and may give up the run.
  std::function<bool(const RowVector& values)> give_up = {};
  double absolute = 0;  ///< A residual this small is enough, whatever the value.
  /// If set, holds `block` guesses at the leading vectors, or none. The run starts from those, and
  /// leaves its own there for the next run on a nearby operator. `block` is at least the count.
  RowMatrix* guesses = nullptr;
};

/// Iterating past the rounding of the operator gains nothing.
inline LanczosOptions lanczos_options_for(Precision precision) {
  return precision == Precision::float32 ? LanczosOptions{.tol = 2e-7, .floor = 1e-8}
                                         : LanczosOptions{};
}

/// The `count` largest eigenpairs, by block Lanczos with full reorthogonalisation and thick
/// restarts (Golub and Underwood 1977; Wu and Simon 2000). Finds every copy of a repeated value.
Eigenpairs largest_eigen(SymmetricOperator apply, Index size, Index count,
                         const LanczosOptions& options = {});

/// The `count` largest eigenpairs of a full symmetric matrix, by whichever route is cheaper.
/// `precision` is that of the entries; the answer is no more accurate than they are.
Eigenpairs largest_eigen(MatrixView<const double> matrix, Index count,
                         Precision precision = Precision::float64);

/// Roughly, the cycles that `symmetric_eigen` takes for a few vectors.
inline double symmetric_eigen_cycles(double size) {
  return size * size * (size / (2 * simd::lanes<double>)+60);
}

}  // namespace covary
