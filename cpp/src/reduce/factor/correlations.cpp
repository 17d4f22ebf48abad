#include "reduce/factor/correlations.hpp"

#include <cmath>
#include <numbers>

#include "reduce/factor/posterior.hpp"

namespace covary {
namespace {

/// The spare vectors catch an eigenvalue that rises from below.
Index block_for(Index count) {
  return round_up(count + 2, 8);
}

}  // namespace

Correlations::Correlations(Matrix all, const std::vector<Index>& columns)
    : matrix_(std::move(all)), columns_(columns) {
  if (size() < matrix_.rows()) matrix_ = to_matrix(as_eigen(matrix_)(columns, columns));
}

RowMatrix Correlations::times(const RowMatrix& vectors) const {
  if (!rows_) return product(as_eigen(matrix_), vectors.transpose()).transpose();
  if (size() == rows_->cols()) return apply_cross_products(*rows_, vectors, Precision::float64);
  const auto each = Eigen::seqN(0, vectors.rows());
  RowMatrix spread = RowMatrix::Zero(vectors.rows(), rows_->cols());
  spread(each, columns_) = vectors;
  return apply_cross_products(*rows_, spread, Precision::float64)(each, columns_);
}

double Correlations::discrepancy(const RowMatrix& loadings, const RowVector& uniquenesses) const {
  const Posterior posterior(Vector(size()), loadings, uniquenesses);
  const RowVector units = standardizing(uniquenesses);
  double trace = units.squaredNorm();
  if (loadings.rows() > 0) {
    const RowMatrix images = times(posterior.gains() * units.asDiagonal()) * units.asDiagonal();
    trace -= images.cwiseProduct(posterior.loadings()).sum();
  }
  return posterior.log_determinant() - size() * std::log(2 * std::numbers::pi) + trace;
}

bool Correlations::is_direct(Index count) const {
  return !rows_ && size() <= 8 * block_for(count);
}

Eigenpairs Correlations::leading(Index count, const RowVector& units, const RowVector& shifts,
                                 double tol, RowMatrix& guesses) const {
  if (count == 0) return {RowVector(0), RowMatrix(0, size())};
  const bool direct = is_direct(count);
  if (!direct) {
    const auto apply = [&](const RowMatrix& vectors) -> RowMatrix {
      return times(vectors * units.asDiagonal()) * units.asDiagonal() -
             vectors * shifts.asDiagonal();
    };
    LanczosOptions options{
        .block = block_for(count), .tol = 0, .absolute = tol, .guesses = &guesses};
    if (!rows_) options.budget = size() / 2;
    Eigenpairs pairs = largest_eigen(apply, size(), count, options);
    if (pairs.convergence.converged || rows_) return pairs;
  }
  Matrix reduced = scaled(matrix_, units);
  as_eigen(reduced).diagonal() -= shifts;
  Eigenpairs pairs = leading_eigen(reduced.view(), direct ? count : block_for(count));
  if (!direct) guesses = pairs.vectors;
  pairs.values.conservativeResize(count);
  pairs.vectors.conservativeResize(count, Eigen::NoChange);
  return pairs;
}

}  // namespace covary
