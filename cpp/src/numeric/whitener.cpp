#include "numeric/whitener.hpp"

#include <cmath>

#include "base/random.hpp"
#include "numeric/centred.hpp"
#include "numeric/eigen/symmetric.hpp"

namespace covary {
namespace {

/// As those of a `compact_root` are. One random combination of the rows tells.
bool has_orthogonal_rows(const RowMatrix& rows) {
  Random random(0);
  const RowVector mix = RowVector::NullaryExpr(rows.rows(), [&] { return random.uniform() - 0.5; });
  const RowVector squares = rows.rowwise().squaredNorm();
  const RowMatrix overlaps = product(rows, product(mix, rows).transpose());
  const double error = (overlaps.transpose() - mix.cwiseProduct(squares)).cwiseAbs().maxCoeff();
  return error <= 256 * epsilon * squares.maxCoeff();
}

}  // namespace

Whitener::Whitener(const Covariance& covariance, double tol) : Whitener(covariance) {
  if (columns_.empty()) return;
  const auto& [scatter, factor, ridge] = covariance;
  const double least = std::max(tol * tol, 16 * std::ssize(columns_) * epsilon);
  const RowVector added = as_eigen(ridge)(columns_);
  const bool has_ridge = (added.array() > 0).all();
  if (!scatter.is_root) {
    factorize_dense(covariance, least);
    return;
  }
  // A ridge on every column is scaled to I, beside the low rank. One on only some adds rows.
  if (has_ridge) factors_ = added.cwiseSqrt().cwiseInverse();
  RowMatrix root = standardize(as_eigen(scatter.cells), std::sqrt(factor));
  if (const Index extra = has_ridge ? 0 : (added.array() > 0).count()) {
    root.conservativeResizeLike(RowMatrix::Zero(root.rows() + extra, root.cols()));
    for (Index j = 0, row = scatter.cells.rows(); j < root.cols(); ++j) {
      if (added[j] > 0) root(row++, j) = std::sqrt(added[j]) * factors_[j];
    }
  }
  factorize_root(std::move(root), has_ridge, least);
}

std::optional<Whitener> Whitener::if_regular(const Covariance& covariance, double least) {
  Whitener result(covariance);
  if (result.columns_.empty()) return std::nullopt;
  if (!result.try_cholesky(result.correlation(covariance), least, -1)) return std::nullopt;
  return result;
}

Whitener::Whitener(const Covariance& covariance) : cols_(covariance.scatter.cols()) {
  const RowVector variances = covariance.variances();
  columns_ = positive_places(variances);
  factors_ = variances(columns_).cwiseSqrt().cwiseInverse();
}

Matrix Whitener::correlation(const Covariance& covariance) const {
  const Index size = std::ssize(columns_);
  Matrix result(size, size);
  parallel_blocks(size, 16, 2.0 * size, [&](Range rows) {
    for (Index i = rows.first; i < rows.end(); ++i) {
      const double* cells = covariance.scatter.cells.data() + columns_[i] * cols_;
      const double factor = covariance.factor * factors_[i];
      for (Index j = 0; j < size; ++j) {
        result(i, j) = cells[columns_[j]] * factor * factors_[j];
      }
      result(i, i) += covariance.ridge[columns_[i]] * factors_[i] * factors_[i];
    }
  });
  return result;
}

bool Whitener::try_cholesky(Matrix correlation, double least, double zero) {
  cholesky_ = Cholesky::of(std::move(correlation), least, zero);
  if (!cholesky_) return false;
  vectors_ = cholesky_->null_space();
  gains_.setZero(vectors_.rows());
  rest_gain_ = 1;
  rank_ = vectors_.cols() - vectors_.rows();
  return true;
}

void Whitener::factorize_dense(const Covariance& covariance, double least) {
  constexpr double margin = 10;    // Covers the error of Cholesky's estimate.
  constexpr double exact = 1e-12;  // A pivot this small is rounding error.
  if (try_cholesky(correlation(covariance), margin * least, std::min(least, exact))) return;
  Eigenpairs pairs = symmetric_eigen(correlation(covariance).view(), [&](const RowVector& values) {
    return (values.array() > least).count();
  });
  vectors_ = std::move(pairs.vectors);
  rank_ = vectors_.rows();
  gains_ = pairs.values.head(rank_).cwiseSqrt().cwiseInverse();
}

void Whitener::factorize_root(RowMatrix root, bool has_ridge, double least) {
  rest_gain_ = has_ridge;
  rank_ = has_ridge ? std::ssize(columns_) : 0;
  vectors_.resize(0, std::ssize(columns_));
  if (root.rows() == 0) return;
  if (!has_orthogonal_rows(root)) {
    root = product(symmetric_eigen(cross_products(view(root.transpose())).view()).vectors, root);
  }
  const RowVector values = root.rowwise().squaredNorm();
  const double zero = std::max(has_ridge ? 0 : least, 64 * epsilon * values.maxCoeff());
  gains_.resize(values.size());
  Index kept = 0;
  for (Index i = 0; i < root.rows(); ++i) {
    if (values[i] <= zero) continue;
    root.row(kept) = root.row(i) * (1 / std::sqrt(values[i]));
    gains_[kept++] = 1 / std::sqrt(values[i] + rest_gain_);
  }
  gains_.conservativeResize(kept);
  root.conservativeResize(kept, Eigen::NoChange);
  vectors_ = std::move(root);
  if (!has_ridge) rank_ = kept;
}

RowMatrix Whitener::standardize(const Eigen::Ref<const RowMatrix>& rows, double factor) const {
  RowMatrix result(rows.rows(), std::ssize(columns_));
  if (result.cols() == cols_) {
    result = rows.array().rowwise() * (factor * factors_).array();
    return result;
  }
  for (Index i = 0; i < result.rows(); ++i) {
    for (Index j = 0; j < result.cols(); ++j) {
      result(i, j) = rows(i, columns_[j]) * (factor * factors_[j]);
    }
  }
  return result;
}

void Whitener::apply_low_rank(RowMatrix& rows) const {
  if (vectors_.rows() == 0) return;
  RowMatrix along = product(vectors_, rows.transpose()).transpose();
  along.array().rowwise() *= gains_.array() - rest_gain_;
  rows *= rest_gain_;
  add_product(rows, along, vectors_);
}

RowMatrix Whitener::whiten(const Eigen::Ref<const RowMatrix>& rows) const {
  RowMatrix images = standardize(rows);
  apply_low_rank(images);
  if (cholesky_) cholesky_->solve(images);
  return images;
}

RowMatrix Whitener::coefficients(const RowMatrix& images) const {
  RowMatrix rows = images, result = RowMatrix::Zero(images.rows(), cols_);
  if (cholesky_) cholesky_->solve_transposed(rows);
  apply_low_rank(rows);
  for (Index j = 0; j < rows.cols(); ++j) result.col(columns_[j]) = rows.col(j) * factors_[j];
  return result;
}

RowMatrix Whitener::singular_part(const RowMatrix& rows) const {
  RowMatrix rest = standardize(rows);
  const RowMatrix along = product(product(vectors_, rest.transpose()).transpose(), vectors_);
  return cholesky_ ? along : rest - along;
}

}  // namespace covary
