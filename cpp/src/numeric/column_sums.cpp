#include "numeric/column_sums.hpp"

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/missing.hpp"
#include "numeric/tiles.hpp"

namespace covary {
namespace {

using simd::lanes;
using simd::Pack;

/// The weighted sum and squares of some cells, and with `skip_nan` the weight of those observed.
template <bool skip_nan>
struct CellSums {
  static constexpr Index kinds = 2 + skip_nan;

  COVARY_INLINE void add(Pack<double> cell, Pack<double> weight) {
    if constexpr (skip_nan) {
      sums[2] = sums[2] + (is_observed(cell) & weight);
      cell = is_observed(cell) & cell;
    }
    sums[0] = sums[0] + cell * weight;
    sums[1] = fma(cell * weight, cell, sums[1]);
  }

  Pack<double> sums[3] = {0.0, 0.0, 0.0};
};

constexpr Index most_narrow_cols = 24, block_cols = 512;

/// With a lane for each column.
template <bool skip_nan>
void add_wide_sums(const DataView& data, Weights weights, const Origin& center, Range rows,
                   Range cols, Padded<double> totals) {
  constexpr Index block_rows = 8;
  const Scratch<double> cells(block_rows * block_cols);
  const Padded<double> tile{cells.data(), block_cols};
  for_each_block(rows, block_rows, [&](Range block) {
    load_rows(data, block, cols, center, tile);
    for (Index j = 0; j < cols.count; j += lanes<double>) {
      CellSums<skip_nan> own;
      for (Index i = 0; i < block.count; ++i) {
        own.add(Pack<double>::load(tile.row(i) + j), weight_of(weights, block.first + i));
      }
      for (Index k = 0; k < own.kinds; ++k) own.sums[k].add_to(totals.row(k) + cols.first + j);
    }
  });
}

/// With a lane for each row.
template <bool skip_nan>
void add_narrow_sums(const DataView& data, Weights weights, const Origin& center, Range rows,
                     Range cols, Padded<double> totals) {
  constexpr Index block_rows = 192;
  const Scratch<double> cells((cols.count + 1) * block_rows);
  const Padded<double> tile{cells.data(), block_rows};
  double* const sizes = tile.row(cols.count);
  for_each_block(rows, block_rows, [&](Range block) {
    load_lanes(data, block, cols, center, tile);
    for (Index i = 0; i < block.count; ++i) sizes[i] = weight_of(weights, block.first + i);
    std::fill(sizes + block.count, sizes + block_rows, 0.0);
    for (Index j = 0; j < cols.count; ++j) {
      CellSums<skip_nan> own;
      for (Index i = 0; i < block.count; i += lanes<double>) {
        own.add(Pack<double>::load(tile.row(j) + i), Pack<double>::load(sizes + i));
      }
      for (Index k = 0; k < own.kinds; ++k) totals.row(k)[j] += own.sums[k].sum();
    }
  });
}

}  // namespace

template <bool skip_nan>
RowMatrix column_sums(const DataView& data, Weights weights, const Origin& center) {
  constexpr Index rows_per_chunk = 256, kinds = CellSums<skip_nan>::kinds;
  const Index width = simd::padded<double>(data.cols()), parts = ceil_div(width, block_cols);
  const double cycles = 1.0 * data.rows() * data.cols();
  const Index chunks = task_count(cycles, std::min<Index>(data.rows() / rows_per_chunk, 32));
  const auto add =
      data.cols() <= most_narrow_cols ? add_narrow_sums<skip_nan> : add_wide_sums<skip_nan>;
  RowMatrix totals = RowMatrix::Zero(chunks, kinds * width);
  parallel_for(chunks * parts, cycles, [&](Index task) {
    add(data, weights, center, share(data.rows(), chunks, task / parts),
        share(data.cols(), parts, task % parts, lanes<double>), {&totals(task / parts, 0), width});
  });
  for (Index chunk = 1; chunk < chunks; ++chunk) totals.row(0) += totals.row(chunk);
  return Eigen::Map<RowMatrix>(totals.data(), kinds, width).leftCols(data.cols());
}

template RowMatrix column_sums<false>(const DataView&, Weights, const Origin&);
template RowMatrix column_sums<true>(const DataView&, Weights, const Origin&);

}  // namespace covary
