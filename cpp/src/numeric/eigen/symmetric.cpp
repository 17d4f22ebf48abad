#include "numeric/eigen/symmetric.hpp"

#include "base/fail.hpp"
#include "numeric/eigen/tridiagonal.hpp"
#include "numeric/tiles.hpp"

namespace covary {

Eigenpairs symmetric_eigen(MatrixView<const double> matrix, VectorCount count) {
  require_memory(40.0 * matrix.rows * matrix.rows, "the eigendecomposition",
                 "ask for fewer components");
  const Tridiagonalization reduction(matrix);
  if (!reduction.diagonal().allFinite() || !reduction.off_diagonal().allFinite()) {
    fail({"the arithmetic overflows in an eigendecomposition; rescale the data"});
  }
  Eigenpairs result = tridiagonal_eigen(
      reduction.diagonal(), reduction.off_diagonal(),
      [&](const RowVector& values) { return count(values / reduction.factor()); });
  result.values /= reduction.factor();
  reduction.transform_back(result.vectors);
  return result;
}

Eigenpairs largest_eigen(MatrixView<const double> matrix, Index count, LanczosOptions options) {
  // Lanczos wins while its basis stays a small part of the space; it needs some blocks at least.
  constexpr Index most_cached_size =
      1500;  // Past this a product waits on memory, so do more in each.
  options.block = matrix.rows > most_cached_size ? 16 : 8;
  options.budget = matrix.rows / 2;
  if (4 * count + 8 * options.block <= options.budget) {
    const auto apply = [&](const RowMatrix& vectors) -> RowMatrix {
      RowMatrix images(matrix.rows, vectors.rows());
      multiply(matrix, view(vectors.transpose()), view(images));
      return images.transpose();
    };
    Eigenpairs result = largest_eigen(apply, matrix.rows, count, options);
    if (result.convergence.converged) return result;
  }
  Eigenpairs result = symmetric_eigen(matrix, [&](const RowVector&) { return count; });
  result.values.conservativeResize(count);
  return result;
}

}  // namespace covary
