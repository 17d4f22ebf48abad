#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "numeric/dense.hpp"

namespace covary {

/// A = U'U for a symmetric positive definite A.
class Cholesky {
 public:
  /// Nothing if A has an eigenvalue below about `least_eigenvalue`. A column whose pivot is within
  /// `zero` of 0 depends on earlier ones: it is let through, as if 1 were added to its diagonal.
  static std::optional<Cholesky> of(Matrix matrix, double least_eigenvalue, double zero = -1);

  auto upper() const { return as_eigen(upper_); }
  double log_determinant() const { return 2 * upper().diagonal().array().log().sum(); }
  /// U^-1, so that A^-1 is it times its transpose.
  RowMatrix inverse_upper() const;
  bool is_dependent(Index col) const { return std::ranges::binary_search(dependent_, col); }
  /// Orthonormal rows that span the null space that the dependent columns make.
  RowMatrix null_space() const;
  /// rows = rows U^-1, which has unit covariance if `rows` has covariance A.
  void solve(Eigen::Ref<RowMatrix> rows) const;
  /// rows = rows U'^-1
  void solve_transposed(Eigen::Ref<RowMatrix> rows) const;

 private:
  bool factorize(double least_pivot, double zero);
  /// The square of those rows on the diagonal, and its inverse.
  bool factorize_square(Range rows, double least_pivot, double zero);
  /// One block of `solve`.
  void eliminate(Eigen::Ref<RowMatrix> rows, Range cols) const;
  double estimate_smallest_eigenvalue() const;

  Matrix upper_;
  std::vector<Index> dependent_;
  RowMatrix block_inverses_;  ///< Of the squares on U's diagonal, one under the other.
};

}  // namespace covary
