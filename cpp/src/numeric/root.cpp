#include "numeric/root.hpp"

#include <cmath>

#include "numeric/cholesky.hpp"
#include "numeric/svd.hpp"

namespace covary {
namespace {

RowVector unit_diagonal_factors(const Vector& squares) {
  return (as_eigen(squares).array() > 0).select(as_eigen(squares).cwiseSqrt().cwiseInverse(), 1);
}

/// A root with fewer rows than columns, in the basis of its left singular vectors. The turn is
/// orthogonal, so it loses nothing; rows that it leaves at rounding level are dropped.
Matrix turned(const Scatter& root) {
  const Matrix& cells = root.cells;
  const RowVector factors = unit_diagonal_factors(root.diagonal());
  const Origin origin(Vector(cells.cols()), to_vector(factors));
  const Matrix gram = cross_products({cells, origin, {}, {}, true}, Precision::float64).products;
  const Eigenpairs pairs = symmetric_eigen(gram.view());
  Matrix result(cells.rows(), cells.cols());
  multiply(view(pairs.vectors), cells.view(), result.view());
  const double zero = rounding_level(cells.rows()) * pairs.values[0];
  Index kept = cells.rows();
  while (kept > 0 && as_eigen(result).row(kept - 1).cwiseProduct(factors).squaredNorm() <= zero) {
    --kept;
  }
  result.keep_rows(kept);
  return result;
}

/// Back from standardised columns. A constant column stays exactly zero.
Matrix root_from(const Spectrum& spectrum, const Vector& squares) {
  const Index rank = (spectrum.squares.array() > 0).count();
  const RowVector lengths = as_eigen(squares).cwiseSqrt();
  Matrix root(rank, lengths.size());
  for (Index i = 0; i < rank; ++i) {
    as_eigen(root).row(i) =
        std::sqrt(spectrum.squares[i]) * spectrum.vectors.row(i).cwiseProduct(lengths);
  }
  return root;
}

}  // namespace

Matrix compact_root(const DataView& data, std::span<const double> center, Weights weights,
                    const Scatter& scatter) {
  const Vector squares = scatter.diagonal();
  const RowVector factors = unit_diagonal_factors(squares);
  const Matrix standardized = scaled(scatter.cells, factors);
  if (const auto cholesky = Cholesky::of(standardized, least_ratio(Precision::float64))) {
    return to_matrix(cholesky->upper().array().rowwise() / factors.array());
  }
  const Origin origin(center, to_vector(factors));
  return root_from(leading_spectrum({data, origin, weights}, 0, {data.cols()}, &standardized),
                   squares);
}

Matrix compact_root(const Scatter& scatter) {
  const Matrix& cells = scatter.cells;
  if (scatter.is_root) {
    if (cells.rows() == 0) return cells;
    if (cells.rows() < cells.cols()) return turned(scatter);
    return compact_root(cells, Vector(cells.cols()), {}, {scatter.dense(), false});
  }
  const Vector squares = scatter.diagonal();
  const Matrix standardized = scaled(cells, unit_diagonal_factors(squares));
  return root_from(leading_spectrum(standardized, 0, {cells.rows()}), squares);
}

}  // namespace covary
