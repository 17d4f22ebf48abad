#include "numeric/root.hpp"

#include <cmath>

#include "numeric/cholesky.hpp"
#include "numeric/moments.hpp"
#include "numeric/svd.hpp"

namespace covary {
namespace {

/// A root with fewer rows than columns, in the basis of its left singular vectors. The turn is
/// orthogonal, so it loses nothing; rows that it leaves at rounding level are dropped.
Matrix turned(const Scatter& root) {
  const Matrix& cells = root.cells;
  const RowVector factors = standardizing(as_eigen(root.diagonal()));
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

/// From the dense `scatter` of `data` about `center`, refined by passes over the data.
Matrix refined_root(const DataView& data, std::span<const double> center, Weights weights,
                    const Scatter& scatter) {
  const Vector squares = scatter.diagonal();
  const RowVector factors = standardizing(as_eigen(squares));
  const Matrix standardized = scaled(scatter.cells, factors);
  if (const auto cholesky = Cholesky::of(standardized, least_ratio(Precision::float64))) {
    return to_matrix(cholesky->upper().array().rowwise() / factors.array());
  }
  const Origin origin(center, to_vector(factors));
  return root_from(leading_spectrum({data, origin, weights}, 0, {data.cols()}, &standardized),
                   squares);
}

}  // namespace

Matrix compact_root(const Scatter& scatter) {
  const Matrix& cells = scatter.cells;
  if (scatter.is_root) {
    if (cells.rows() == 0) return cells;
    if (cells.rows() < cells.cols()) return turned(scatter);
    return refined_root(cells, Vector(cells.cols()), {}, {scatter.dense(), false});
  }
  const Vector squares = scatter.diagonal();
  const Matrix standardized = scaled(cells, standardizing(as_eigen(squares)));
  return root_from(leading_spectrum(standardized, 0, {cells.rows()}), squares);
}

void merge_as_root(Moments& moments, const Moments& added) {
  if (moments.empty()) {
    moments = added;
    return;
  }
  if (!moments.scatter.is_root) moments.scatter = {compact_root(moments.scatter), true};
  moments.merge(added);
  moments.scatter.cells = compact_root(moments.scatter);
}

void add_rows_as_root(Moments& moments, const DataView& data, Weights weights) {
  Moments added = moments_of(data, weights, {}, Precision::float64);
  if (!added.scatter.is_root) {
    const std::span mean(added.means.data(), data.cols());
    added.scatter = {refined_root(data, mean, weights, added.scatter), true};
  } else if (moments.empty()) {
    added.scatter.cells = compact_root(added.scatter);
  }
  merge_as_root(moments, added);
}

void compact(Scatter& scatter) {
  if (!scatter.is_root) return;
  scatter = scatter.cells.rows() < scatter.cols() ? Scatter{compact_root(scatter), true}
                                                  : Scatter{scatter.dense(), false};
}

}  // namespace covary
