#pragma once

#include <optional>
#include <vector>

#include "covary/moments.hpp"
#include "numeric/cholesky.hpp"

namespace covary {

/// factor * scatter + diag(ridge)
struct Covariance {
  const Scatter& scatter;
  double factor;
  const Vector& ridge;

  RowVector variances() const { return factor * as_eigen(scatter.diagonal()) + as_eigen(ridge); }
};

/// A map W with W W' the inverse of a covariance, or its pseudo-inverse on standardised columns, so
/// that Mahalanobis distances between rows are Euclidean distances between their images.
class Whitener {
 public:
  /// A direction counts as singular if its deviation is at most `tol`, on standardised columns.
  Whitener(const Covariance& covariance, double tol);
  /// Nothing, and quickly, unless the dense covariance's standardised eigenvalues exceed `least`.
  static std::optional<Whitener> if_regular(const Covariance& covariance, double least);

  Index rank() const { return rank_; }
  /// The columns that vary; the others are ignored.
  const std::vector<Index>& columns() const { return columns_; }

  /// rows W
  RowMatrix whiten(const Eigen::Ref<const RowMatrix>& rows) const;
  /// images W', which turns directions among the images into coefficients of the columns.
  RowMatrix coefficients(const RowMatrix& images) const;
  /// The part of each row, standardised and on `columns()`, that lies in singular directions.
  /// Only if there are any.
  RowMatrix singular_part(const RowMatrix& rows) const;

 private:
  explicit Whitener(const Covariance& covariance);
  Matrix correlation(const Covariance& covariance) const;
  bool try_cholesky(Matrix correlation, double least, double zero);
  void factorize_dense(const Covariance& covariance, double least);
  void factorize_root(RowMatrix root, bool has_ridge, double least);
  RowMatrix standardize(const Eigen::Ref<const RowMatrix>& rows, double factor = 1) const;
  void apply_low_rank(RowMatrix& rows) const;

  Index cols_;
  Index rank_ = 0;
  std::vector<Index> columns_;
  RowVector factors_;
  // On the standardised columns, W scales each of `vectors_` by its gain and all other directions
  // by `rest_gain_`. If there is a Cholesky factor, that only removes the null space, and its
  // inverse follows.
  std::optional<Cholesky> cholesky_;
  RowMatrix vectors_;
  RowVector gains_;
  double rest_gain_ = 0;
};

}  // namespace covary
