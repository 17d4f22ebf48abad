#include "numeric/whitener.hpp"

#include <cmath>

#include "numeric/centred.hpp"
#include "numeric/eigen/symmetric.hpp"

namespace covary {

Whitener::Whitener(const Scatter& shared, const Vector& ridge, double tol) : cols_(shared.cols()) {
  choose_columns(shared, ridge);
  if (columns_.empty()) return;
  const double least = std::max(tol * tol, 16 * std::ssize(columns_) * epsilon);
  const RowVector added = as_eigen(ridge)(columns_);
  if (!shared.is_root) {
    factorize_dense(correlation(shared.cells, ridge), least);
  } else if ((added.array() > 0).all()) {
    factors_ = added.cwiseSqrt().cwiseInverse();  // The ridge becomes I, beside a low rank.
    factorize_root(shared.cells, true, least);
  } else {
    // Each entry of a ridge on only some columns is one more row of the root.
    Matrix root(shared.cells.rows() + (added.array() > 0).count(), cols_);
    as_eigen(root).topRows(shared.cells.rows()) = as_eigen(shared.cells);
    for (Index col = 0, row = shared.cells.rows(); col < cols_; ++col) {
      if (ridge[col] > 0) root(row++, col) = std::sqrt(ridge[col]);
    }
    factorize_root(root, false, least);
  }
}

std::optional<Whitener> Whitener::if_regular(const Scatter& shared, const Vector& ridge,
                                             double least) {
  Whitener result(shared.cols());
  result.choose_columns(shared, ridge);
  if (result.columns_.empty()) return std::nullopt;
  if (!result.try_cholesky(result.correlation(shared.cells, ridge), least)) return std::nullopt;
  return result;
}

void Whitener::choose_columns(const Scatter& shared, const Vector& ridge) {
  const RowVector variances = as_eigen(shared.diagonal()) + as_eigen(ridge);
  for (Index col = 0; col < cols_; ++col) {
    if (variances[col] > 0) columns_.push_back(col);
  }
  factors_ = variances(columns_).cwiseSqrt().cwiseInverse();
}

Matrix Whitener::correlation(const Matrix& shared, const Vector& ridge) const {
  const Index size = std::ssize(columns_);
  Matrix result(size, size);
  parallel_blocks(size, 16, 2.0 * size, [&](Range rows) {
    for (Index i = rows.first; i < rows.end(); ++i) {
      for (Index j = 0; j < size; ++j) {
        result(i, j) = shared(columns_[i], columns_[j]) * factors_[i] * factors_[j];
      }
      result(i, i) += ridge[columns_[i]] * factors_[i] * factors_[i];
    }
  });
  return result;
}

bool Whitener::try_cholesky(const Matrix& correlation, double least) {
  cholesky_ = Cholesky::of(correlation, least);
  rank_ = cholesky_ ? correlation.rows() : 0;
  return cholesky_.has_value();
}

void Whitener::factorize_dense(const Matrix& correlation, double least) {
  constexpr double margin = 10;  // Covers the error of Cholesky's estimate.
  if (try_cholesky(correlation, margin * least)) return;
  Eigenpairs pairs = symmetric_eigen(correlation.view(), [&](const RowVector& values) {
    return (values.array() > least).count();
  });
  vectors_ = std::move(pairs.vectors);
  rank_ = vectors_.rows();
  gains_ = pairs.values.head(rank_).cwiseSqrt().cwiseInverse();
}

void Whitener::factorize_root(const Matrix& root, bool has_ridge, double least) {
  rest_gain_ = has_ridge;
  rank_ = has_ridge ? std::ssize(columns_) : 0;
  vectors_.resize(0, std::ssize(columns_));
  if (root.rows() == 0) return;
  const RowMatrix scaled = standardize(as_eigen(root));
  const Eigenpairs pairs = symmetric_eigen(
      cross_products(view(scaled.transpose())).view(), [&](const RowVector& values) {
        return (values.array() > std::max(has_ridge ? 0 : least, 64 * epsilon * values[0])).count();
      });
  const auto values = pairs.values.head(pairs.vectors.rows()).array();
  vectors_ = product((values.rsqrt().matrix().asDiagonal() * pairs.vectors).eval(), scaled);
  gains_ = (values + rest_gain_).rsqrt();
  if (!has_ridge) rank_ = vectors_.rows();
}

RowMatrix Whitener::standardize(const Eigen::Ref<const RowMatrix>& rows) const {
  RowMatrix result(rows.rows(), std::ssize(columns_));
  for (Index i = 0; i < result.rows(); ++i) {
    for (Index j = 0; j < result.cols(); ++j) result(i, j) = rows(i, columns_[j]) * factors_[j];
  }
  return result;
}

void Whitener::apply_low_rank(RowMatrix& rows) const {
  RowMatrix along = product(vectors_, rows.transpose()).transpose();
  along.array().rowwise() *= gains_.array() - rest_gain_;
  rows *= rest_gain_;
  add_product(rows, along, vectors_);
}

RowMatrix Whitener::whiten(const Eigen::Ref<const RowMatrix>& rows) const {
  RowMatrix images = standardize(rows);
  cholesky_ ? cholesky_->solve(images) : apply_low_rank(images);
  return images;
}

RowMatrix Whitener::coefficients(const RowMatrix& images) const {
  RowMatrix rows = images, result = RowMatrix::Zero(images.rows(), cols_);
  cholesky_ ? cholesky_->solve_transposed(rows) : apply_low_rank(rows);
  for (Index j = 0; j < rows.cols(); ++j) result.col(columns_[j]) = rows.col(j) * factors_[j];
  return result;
}

RowMatrix Whitener::singular_part(const RowMatrix& rows) const {
  RowMatrix rest = standardize(rows);
  if (rank_ == rest.cols()) return RowMatrix::Zero(rest.rows(), rest.cols());
  subtract_product(rest, product(vectors_, rest.transpose()).transpose(), vectors_);
  return rest;
}

}  // namespace covary
