#pragma once

#include <optional>

#include "numeric/eigen/symmetric.hpp"

namespace covary {

/// Householder's reduction of `factor()` times a symmetric matrix to tridiagonal form.
class Tridiagonalization {
 public:
  /// Reads the lower triangle.
  explicit Tridiagonalization(MatrixView<const double> matrix);

  /// A power of two that brings the entries near 1.
  double factor() const { return factor_; }
  auto diagonal() const { return parts_.row(0).head(size_); }
  /// Entry i couples i and i - 1; entry 0 is zero.
  auto off_diagonal() const { return parts_.row(1).head(size_); }
  /// Turns eigenvectors of the tridiagonal matrix into those of the original.
  void transform_back(RowMatrix& vectors) const;

 private:
  Index size_;
  double factor_;
  RowMatrix cells_;  ///< Row i ends up with v, of the reflection I - v'v that was made from it.
  RowMatrix parts_;
};

/// Cuppen's divide and conquer, with the stable vectors of Gu and Eisenstat (1995).
/// The entries must be of order 1 at most.
Eigenpairs tridiagonal_eigen(RowVector diagonal, const RowVector& off_diagonal, VectorCount count);

/// The `count` largest pairs alone, in O(n count^2); nothing if some lie too close together.
std::optional<Eigenpairs> separated_eigen(const RowVector& diagonal, const RowVector& off_diagonal,
                                          Index count);

}  // namespace covary
