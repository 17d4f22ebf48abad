#include "numeric/dense.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/machine.hpp"
#include "base/random.hpp"
#include "base/scratch.hpp"
#include "numeric/tiles.hpp"

namespace covary {
namespace {

/// A packed panel of b at this depth fits the L1 cache, and a block of a fits the L2 cache.
constexpr Index depth_block = 192;
constexpr Index row_block = 256;
constexpr Index panel = panel_width<double>;

/// One panel of c, from at most `row_block` rows and `depth_block` columns of a.
void multiply_panel(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c,
                    Update update, Padded<double> packed, Padded<double> edge) {
  const bool whole_packs = c.cols % simd::lanes<double> == 0;
  Padded<const double> right{b.data, b.row_stride};
  if (!whole_packs || b.col_stride != 1 || a.rows > 2 * tile_rows) {
    pack(b, packed);
    right = packed;
  }
  if (whole_packs) return panel_product(a, right, c.cols, {c.data, c.row_stride}, update);
  if (update != Update::assign) pack(c, edge);
  panel_product(a, right, c.cols, edge, update);
  for (Index row = 0; row < c.rows; ++row) std::copy_n(edge.row(row), c.cols, &c(row, 0));
}

}  // namespace

RowMatrix large_matrix(Index rows, Index cols) {
  RowMatrix result(rows, cols);
  detail::expect_to_fill(result.data(), result.size() * sizeof(double));
  return result;
}

void multiply(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c,
              Update update) {
  if (c.rows == 0 || c.cols == 0) return;
  if (a.cols == 0 && update == Update::assign) {
    for (Index row = 0; row < c.rows; ++row) std::fill_n(&c(row, 0), c.cols, 0.0);
  }
  const double cycles =
      product_cycles<double>(1.0 * c.rows * simd::padded<double>(c.cols) * a.cols);
  const Index wanted = task_count(cycles, 4 * num_threads());  // The cut changes no bits.
  const Index col_parts = std::min(wanted, ceil_div(c.cols, panel));
  const Index row_parts = std::max(ceil_div(c.rows, row_block),
                                   std::min(wanted / col_parts, ceil_div(c.rows, 4 * tile_rows)));
  parallel_for(row_parts * col_parts, cycles, [&](Index task) {
    const Range rows = share(c.rows, row_parts, task / col_parts, tile_rows);
    const Range cols = share(c.cols, col_parts, task % col_parts, panel);
    const Scratch<double> cells((depth_block + row_block) * panel);
    const Padded<double> packed{cells.data(), panel};
    for_each_block({0, a.cols}, depth_block, [&](Range depth) {
      const Update step = update == Update::assign && depth.first > 0 ? Update::add : update;
      for_each_block(cols, panel, [&](Range part) {
        multiply_panel(a.block(rows.first, depth.first, rows.count, depth.count),
                       b.block(depth.first, part.first, depth.count, part.count),
                       c.block(rows.first, part.first, rows.count, part.count), step, packed,
                       packed.at(depth_block, 0));
      });
    });
  });
}

RowMatrix centred_rows(RowMatrix rows) {
  for (auto row : rows.rowwise()) row.array() -= row.mean();
  return rows;
}

Matrix scaled(Matrix matrix, const RowVector& factors) {
  for (Index i = 0; i < matrix.rows(); ++i) {
    as_eigen(matrix).row(i).array() *= factors[i] * factors.array();
  }
  return matrix;
}

std::vector<Index> positive_places(const RowVector& values) {
  std::vector<Index> places;
  for (Index i = 0; i < values.size(); ++i) {
    if (values[i] > 0) places.push_back(i);
  }
  return places;
}

std::vector<Index> rising_order(const RowVector& values) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](Index i, Index j) {
    return values[i] == values[j] ? i < j : values[i] < values[j];
  });
  return order;
}

double sign_of_largest(const Eigen::Ref<const RowVector>& vector) {
  constexpr double tie = 1e-6;  // Wider than the rounding of float32 data.
  const double large = (1 - tie) * vector.cwiseAbs().maxCoeff();
  for (const double entry : vector) {
    if (std::abs(entry) >= large) return entry < 0 ? -1 : 1;
  }
  return 1;
}

namespace {

/// Gram-Schmidt on rows `part`, by halves so that most of it is matrix products. Returns the
/// smallest length that a row was left with.
double orthonormalize_within(Eigen::Ref<RowMatrix> rows, Range part, Random& random);

double orthonormalize_after(Eigen::Ref<RowMatrix> rows, Range earlier, Range part, Random& random) {
  auto block = rows.middleRows(part.first, part.count);
  const auto basis = rows.middleRows(earlier.first, earlier.count);
  subtract_product(block, product(basis, block.transpose()).transpose(), basis);
  return orthonormalize_within(rows, part, random);
}

double orthonormalize_within(Eigen::Ref<RowMatrix> rows, Range part, Random& random) {
  if (part.count > 2 * tile_rows) {
    const Range first{part.first, round_up(part.count / 2, tile_rows)};
    const double least = orthonormalize_within(rows, first, random);
    const Range second{first.end(), part.count - first.count};
    return std::min(least, orthonormalize_after(rows, first, second, random));
  }
  double least = 1;
  for (Index i = part.first; i < part.end(); ++i) {
    auto row = rows.row(i);
    for (Index j = part.first; j < i; ++j) row -= row.dot(rows.row(j)) * rows.row(j);
    const double length = row.norm();
    least = std::min(least, length);
    if (length <= 4 * epsilon) {
      for (double& entry : row) entry = random.uniform() - 0.5;
    }
    row *= 1 / row.norm();
  }
  return least;
}

}  // namespace

void orthonormalize_rows(Eigen::Ref<RowMatrix> rows, Index first) {
  for (Index i = first; i < rows.rows(); ++i) {
    rows.row(i) *= unit_factor(rows.row(i).cwiseAbs().maxCoeff());
    if (const double length = rows.row(i).norm(); length > 0) rows.row(i) *= 1 / length;
  }
  // A pass leaves errors in proportion to how much a row shrank, so repeat until none halves.
  Random random(first);
  while (orthonormalize_after(rows, {0, first}, {first, rows.rows() - first}, random) < 0.5) {
  }
}

}  // namespace covary
