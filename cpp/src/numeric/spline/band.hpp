// Symmetric positive definite matrices with few diagonals.
#pragma once

#include "numeric/dense.hpp"

namespace covary {

/// cells(i, d) is entry (i, i + d). The `reach` last rows are spare, so loops need no end cases.
struct Band {
  Band(Index size, Index reach) : cells(RowMatrix::Zero(size + reach, reach + 1)) {}

  Index reach() const { return cells.cols() - 1; }
  Index size() const { return cells.rows() - reach(); }
  double trace() const { return cells.col(0).sum(); }
  /// The sum of x' A x over the columns x of `vectors`, which has spare rows too.
  double quadratic_form(const RowMatrix& vectors) const;

  RowMatrix cells;
};

/// A = U' D U, with a unit diagonal in U.
class BandCholesky {
 public:
  explicit BandCholesky(Band matrix);

  /// vectors = A^-1 vectors, whose rows are whole packs, with spare rows of zeros as a `Band` has.
  void solve(RowMatrix& vectors) const;
  /// The trace of A^-1 other, from only the entries of A^-1 inside the band (Takahashi 1973).
  double trace_of_quotient(const Band& other) const;

 private:
  Band factor_;  ///< U, with 1 / D on the diagonal.
};

}  // namespace covary
