#pragma once

#include <optional>

#include "numeric/dense.hpp"

namespace covary {

/// A = U'U for a symmetric positive definite A.
class Cholesky {
 public:
  /// Nothing if A has an eigenvalue below about `least_eigenvalue`.
  static std::optional<Cholesky> of(const Matrix& matrix, double least_eigenvalue);

  const RowMatrix& upper() const { return upper_; }
  /// rows = rows U^-1, which has unit covariance if `rows` has covariance A.
  void solve(Eigen::Ref<RowMatrix> rows) const;
  /// rows = rows U'^-1
  void solve_transposed(Eigen::Ref<RowMatrix> rows) const;

 private:
  bool factorize(double least_pivot);
  double estimate_smallest_eigenvalue() const;

  RowMatrix upper_;
  RowMatrix block_inverses_;  ///< Of the squares on U's diagonal, one under the other.
};

}  // namespace covary
