#include "numeric/eigen/symmetric.hpp"

#include "base/fail.hpp"
#include "base/scratch.hpp"
#include "numeric/eigen/tridiagonal.hpp"
#include "numeric/tiles.hpp"

namespace covary {

namespace {

/// `solve(reduction)` finds the pairs of the tridiagonal matrix.
template <class Solve>
Eigenpairs by_reduction(MatrixView<const double> matrix, Solve solve) {
  require_memory(32.0 * matrix.rows * matrix.rows, "the eigendecomposition",
                 "ask for fewer components");
  const Tridiagonalization reduction(matrix);
  if (!reduction.diagonal().allFinite() || !reduction.off_diagonal().allFinite()) {
    fail({"the arithmetic overflows in an eigendecomposition; rescale the data"});
  }
  Eigenpairs result = solve(reduction);
  result.values /= reduction.factor();
  reduction.transform_back(result.vectors);
  return result;
}

Eigenpairs lanczos_in_double(MatrixView<const double> matrix, Index count,
                             const LanczosOptions& options) {
  const auto apply = [&](const RowMatrix& vectors) -> RowMatrix {
    RowMatrix images(matrix.rows, vectors.rows());
    multiply(matrix, view(vectors.transpose()), view(images));
    return images.transpose();
  };
  return largest_eigen(apply, matrix.rows, count, options);
}

/// On a copy in float, which halves the memory to read and the time to multiply.
Eigenpairs lanczos_in_float(MatrixView<const double> matrix, Index count,
                            const LanczosOptions& options) {
  constexpr Index panel = panel_width<float>;
  const Index size = matrix.rows, width = round_up(size, panel);
  double largest = 0;
  for (Index i = 0; i < size; ++i) largest = std::max(largest, std::abs(matrix(i, i)));
  const double factor = unit_factor(largest);
  // Panel by panel, so that a product reads it in order. By symmetry, rows serve as columns.
  const Scratch<float> cells(size * width);
  const auto panel_of = [&](Range cols) { return Padded<float>{&cells[cols.first * size], panel}; };
  const Origin origin(Vector(size), {&factor, 1});
  parallel_blocks(size, panel, 1.0 * size,
                  [&](Range cols) { load_lanes(matrix, cols, {0, size}, origin, panel_of(cols)); });
  const auto apply = [&](const RowMatrix& vectors) -> RowMatrix {
    const RowCells<float> rows = vectors.cast<float>();
    RowCells<float> images(rows.rows(), width);
    parallel_blocks(size, panel, product_cycles<float>(1.0 * rows.size()), [&](Range cols) {
      constexpr Index lead = 2 * run_length;  // How many of the panel's rows to fetch ahead.
      const auto upcoming = Upcoming::of(panel_of(cols).row(lead), size * panel);
      product_in_runs<float>(view(rows), panel_of(cols), cols.count,
                             {&images(0, cols.first), width}, Term::product, upcoming);
    });
    return images.leftCols(size).cast<double>() / factor;
  };
  return largest_eigen(apply, size, count, options);
}

}  // namespace

Eigenpairs symmetric_eigen(MatrixView<const double> matrix, VectorCount count) {
  return by_reduction(matrix, [&](const Tridiagonalization& reduction) {
    return tridiagonal_eigen(
        reduction.diagonal(), reduction.off_diagonal(),
        [&](const RowVector& values) { return count(values / reduction.factor()); });
  });
}

Eigenpairs leading_eigen(MatrixView<const double> matrix, Index count) {
  constexpr Index most_separated = 64;
  return by_reduction(matrix, [&](const Tridiagonalization& reduction) {
    const RowVector diagonal = reduction.diagonal(), off_diagonal = reduction.off_diagonal();
    if (2 * count <= matrix.rows && count <= most_separated) {
      if (auto pairs = separated_eigen(diagonal, off_diagonal, count)) return std::move(*pairs);
    }
    Eigenpairs pairs =
        tridiagonal_eigen(diagonal, off_diagonal, [&](const RowVector&) { return count; });
    pairs.values.conservativeResize(count);
    return pairs;
  });
}

Eigenpairs largest_eigen(MatrixView<const double> matrix, Index count, Precision precision) {
  constexpr Index most_cached_size =
      1500;  // Past this a product waits on memory, so do more in each.
  const bool large = matrix.rows > most_cached_size;
  LanczosOptions options = lanczos_options_for(precision);
  options.block = large && precision == Precision::float64 ? 16 : 8;
  // Lanczos wins while its basis stays a small part of the space; it needs some blocks at least.
  options.budget = matrix.rows / 2;
  if (4 * count + 8 * options.block <= options.budget) {
    Eigenpairs result = large && precision == Precision::float32
                            ? lanczos_in_float(matrix, count, options)
                            : lanczos_in_double(matrix, count, options);
    if (result.convergence.converged) return result;
  }
  return leading_eigen(matrix, count);
}

}  // namespace covary
