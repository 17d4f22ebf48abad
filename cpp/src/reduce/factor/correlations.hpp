#pragma once

#include <optional>
#include <vector>

#include "numeric/centred.hpp"
#include "numeric/eigen/symmetric.hpp"

namespace covary {

/// The correlation matrix R of the columns that vary, or the rows that stand for it.
class Correlations {
 public:
  Correlations(Matrix all, const std::vector<Index>& columns);
  /// R is B'B on `columns`. Both are borrowed.
  Correlations(const Centred& b, const std::vector<Index>& columns)
      : rows_(&b), columns_(columns) {}

  Index size() const { return std::ssize(columns_); }
  Index most_rank() const { return rows_ ? std::min(rows_->rows(), size()) : size(); }
  /// Empty if the matrix is not formed.
  const Matrix& matrix() const { return matrix_; }
  /// vectors R
  RowMatrix times(const RowMatrix& vectors) const;
  /// log |C| + trace(C^-1 R), for the model C = loadings' loadings + diag(uniquenesses).
  double discrepancy(const RowMatrix& loadings, const RowVector& uniquenesses) const;

  /// The `count` leading pairs of D R D - diag(shifts), for the diagonal matrix D of `units`, with
  /// residuals of at most `tol`. `guesses` carries the vectors from one call to the next.
  Eigenpairs leading(Index count, const RowVector& units, const RowVector& shifts, double tol,
                     RowMatrix& guesses) const;
  /// Whether `leading` ignores `tol`, and is exact.
  bool is_direct(Index count) const;

 private:
  Matrix matrix_;
  const Centred* rows_ = nullptr;
  const std::vector<Index>& columns_;
};

}  // namespace covary
