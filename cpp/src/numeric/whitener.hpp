#pragma once

#include <optional>
#include <vector>

#include "covary/moments.hpp"
#include "numeric/cholesky.hpp"

namespace covary {

/// A map W with W W' the inverse of a covariance, or its pseudo-inverse on standardised columns, so
/// that Mahalanobis distances between rows are Euclidean distances between their images.
class Whitener {
 public:
  /// The covariance is `shared` plus `ridge` on the diagonal. A direction counts as singular if its
  /// standard deviation is at most `tol`, on standardised columns.
  Whitener(const Scatter& shared, const Vector& ridge, double tol);
  /// Nothing, and quickly, unless the dense covariance's standardised eigenvalues exceed `least`.
  static std::optional<Whitener> if_regular(const Scatter& shared, const Vector& ridge,
                                            double least);

  Index rank() const { return rank_; }
  /// The columns that vary; the others are ignored.
  const std::vector<Index>& columns() const { return columns_; }

  /// rows W
  RowMatrix whiten(const Eigen::Ref<const RowMatrix>& rows) const;
  /// images W', which turns directions among the images into coefficients of the columns.
  RowMatrix coefficients(const RowMatrix& images) const;
  /// The part of each row, standardised and on `columns()`, that lies in singular directions.
  RowMatrix singular_part(const RowMatrix& rows) const;

 private:
  explicit Whitener(Index cols) : cols_(cols) {}
  void choose_columns(const Scatter& shared, const Vector& ridge);
  Matrix correlation(const Matrix& shared, const Vector& ridge) const;
  bool try_cholesky(const Matrix& correlation, double least);
  void factorize_dense(const Matrix& correlation, double least);
  void factorize_root(const Matrix& root, bool has_ridge, double least);
  RowMatrix standardize(const Eigen::Ref<const RowMatrix>& rows) const;
  void apply_low_rank(RowMatrix& rows) const;

  Index cols_;
  Index rank_ = 0;
  std::vector<Index> columns_;
  RowVector factors_;
  // On the standardised columns, W is the inverse of Cholesky's factor; or else it scales each of
  // `vectors_` by its gain, and all directions orthogonal to them by `rest_gain_`.
  std::optional<Cholesky> cholesky_;
  RowMatrix vectors_;
  RowVector gains_;
  double rest_gain_ = 0;
};

}  // namespace covary
