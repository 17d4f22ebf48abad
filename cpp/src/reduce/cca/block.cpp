#include "reduce/cca/block.hpp"

#include <cmath>

#include "numeric/cholesky.hpp"
#include "numeric/svd.hpp"

namespace covary {

Block::Block(const Moments& moments, Range cols, double ridge, bool scale)
    : moments_(moments),
      cols_(cols),
      ridge_(ridge),
      mean_(as_eigen(moments.means).row(0).segment(cols.first, cols.count)),
      squares_(as_eigen(moments.scatter.diagonal()).segment(cols.first, cols.count)),
      factors_(standardizing(squares_)),
      ridge_units_(scale || ridge == 0
                       ? factors_
                       : standardizing(RowVector::Constant(cols.count, squares_.mean()))) {}

std::optional<RowMatrix> Block::whitening(const DataView& data, Weights weights) const {
  if (squares_.isZero(0)) return RowMatrix(0, cols_.count);
  std::optional<RowMatrix> rows =
      moments_.scatter.is_root ? whiten_root() : whiten_dense(data, weights);
  if (rows) *rows *= squares_.cwiseSign().asDiagonal();
  return rows;
}

/// Whether the squared length of the standardised columns along a unit `direction` is no more than
/// rounding the cells would leave.
bool Block::is_rounding(double square, const Eigen::Ref<const RowVector>& direction) const {
  const double rounding = 4 * (moments_.from_float32 ? 0x1p-23 : epsilon);
  const RowVector sizes =
      (squares_.array() > 0)
          .select(1 + std::sqrt(moments_.total_weight()) * mean_.array().abs() * factors_.array(),
                  0);
  constexpr double never_rounding = 1e-3, always_rounding = 1e-25;
  return square <=
         std::min(never_rounding, always_rounding * cols_.count +
                                      (rounding * direction.cwiseProduct(sizes)).squaredNorm());
}

RowMatrix Block::with_ridge(const RowVector& values, const RowMatrix& vectors, Index rank) const {
  const RowVector gains = (values.head(rank).array().max(0.0) + ridge_).sqrt().inverse();
  return gains.asDiagonal() * vectors.topRows(rank) * ridge_units_.asDiagonal();
}

std::optional<RowMatrix> Block::whiten_dense(const DataView& data, Weights weights) const {
  constexpr double exact = 1e-12;  // A pivot this small may be rounding error.
  const Index size = cols_.count;
  const Matrix scatter =
      to_matrix(as_eigen(moments_.scatter.cells).block(cols_.first, cols_.first, size, size));
  const auto cholesky =
      Cholesky::of(scaled(scatter, factors_), least_ratio(Precision::float64), exact);
  if (!cholesky) return std::nullopt;
  const RowMatrix empty = cholesky->null_space();
  if (empty.rows() > (squares_.array() == 0).count()) {
    const Origin origin(to_vector(mean_), to_vector(factors_));
    const RowMatrix images =
        apply_cross_products({data, origin, weights}, empty, Precision::float64);
    for (Index i = 0; i < empty.rows(); ++i) {
      if (!is_rounding(images.row(i).dot(empty.row(i)), empty.row(i))) return std::nullopt;
    }
  }
  const Index rank = size - empty.rows();
  if (ridge_ > 0) {
    const Eigenpairs pairs = symmetric_eigen(scaled(scatter, ridge_units_).view());
    return with_ridge(pairs.values, pairs.vectors, rank);
  }
  const RowMatrix inverse = cholesky->inverse_upper();
  RowMatrix rows(rank, size);
  for (Index col = 0, row = 0; col < size; ++col) {
    if (!cholesky->is_dependent(col)) rows.row(row++) = inverse.col(col);
  }
  // Columns that depend on each other share their weight, whatever their order.
  if (rank < size) subtract_product(rows, product(rows, empty.transpose()), empty);
  return rows * factors_.asDiagonal();
}

RowMatrix Block::whiten_root() const {
  const Matrix& root = moments_.scatter.cells;
  const auto spectrum_in = [&](const RowVector& units) {
    const Origin origin(Vector(cols_.count), to_vector(units));
    return leading_spectrum({root.view().block(0, cols_.first, root.rows(), cols_.count), origin},
                            squares_.dot(units.cwiseAbs2()), {std::min(root.rows(), cols_.count)});
  };
  Spectrum spectrum = spectrum_in(factors_);
  Index rank = spectrum.squares.size();
  while (rank > 0 && is_rounding(spectrum.squares[rank - 1], spectrum.vectors.row(rank - 1))) {
    --rank;
  }
  if (ridge_units_ != factors_) spectrum = spectrum_in(ridge_units_);
  return with_ridge(spectrum.squares, spectrum.vectors, rank);
}

RowMatrix Block::times_scatter(const RowMatrix& vectors, const Block& other) const {
  const auto cells = as_eigen(moments_.scatter.cells);
  const auto theirs = cells.middleCols(other.cols_.first, other.cols_.count);
  if (!moments_.scatter.is_root) {
    return product(vectors, theirs.middleRows(cols_.first, cols_.count));
  }
  return product(product(vectors, cells.middleCols(cols_.first, cols_.count).transpose()), theirs);
}

}  // namespace covary
