#include "numeric/distance/table.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/tiles.hpp"

namespace covary {

using Pack = simd::Pack<double>;

double Table::unit_factor() const {
  const Scratch<double> cells(round_up(cols_, step));
  double largest = 0;
  for (Index row = 0; row < rows_ && largest == 0; ++row) {
    fill({row, 1}, {0, cols_}, {cells.data(), 0});
    for (Index col = 0; col < cols_; ++col) {
      largest = col != row && cells[col] > largest ? cells[col] : largest;
    }
  }
  return covary::unit_factor(largest);
}

RowTable::RowTable(const Measure& measure, MatrixView<const double> rows, const Matrix& reference,
                   const Panels<double>& panels, bool takes_gaps, Index first_row)
    : Table(rows.rows, reference.rows()),
      measure_(measure),
      rows_(rows),
      reference_(reference),
      panels_(panels),
      takes_gaps_(takes_gaps),
      first_row_(first_row) {}

double RowTable::cycles() const {
  return 1 + product_cycles<double>(rows_.cols) * (measure_.sum == Sum::powers ? 40 : 2);
}

void RowTable::fill(Range rows, Range cols, Padded<double> out) const {
  const auto own = rows_.block(rows.first, 0, rows.count, rows_.cols);
  Pack poison = 0.0;
  for (Index col = 0; col < cols.count; col += step) {
    panels_.measure(measure_, own, (cols.first + col) / step, out.at(0, col));
    for (Index i = 0; i < rows.count; ++i) {
      for (double *cell = out.row(i) + col, *end = cell + step; cell < end;
           cell += simd::lanes<double>) {
        const Pack key = Pack::load(cell),
                   distance = (measure_.takes_root ? sqrt(key) : key) * measure_.factor;
        distance.store(cell);
        poison = poison | (distance - distance);
      }
    }
  }
  if (poison.sum() == 0) return;
  for (Index i = 0; i < rows.count; ++i) {
    for (Index j = 0; j < cols.count; ++j) {
      double& cell = out.row(i)[j];
      if (rows_.data == reference_.data() && rows.first + i == cols.first + j) cell = 0;
      if (std::isfinite(cell) || (std::isnan(cell) && takes_gaps_)) continue;
      fail({"row ", first_row_ + rows.first + i, " and row ", cols.first + j,
            " have no distance, because ",
            measure_.sum == Sum::gower         ? "no column is present in both"
            : measure_.sum == Sum::bray_curtis ? "they sum to zero"
                                               : "it overflows; rescale the data"});
    }
  }
}

double RowTable::at(Index row, Index col) const {
  alignas(64) double cells[step];
  fill({row, 1}, {col / step * step, col % step + 1}, {cells, step});
  return cells[col % step];
}

Matrix condensed(const Table& table, bool has_gaps) {
  require_memory(4.0 * table.rows() * table.rows(), "the dissimilarities", "use fewer objects");
  Matrix pairs(1, table.rows() * (table.rows() - 1) / 2);
  write_table(table, true, pairs);
  double* const cells = pairs.data();
  for (Index i = 0, end = has_gaps ? pairs.cols() : 0; i < end; ++i)
    cells[i] = cells[i] >= 0 ? cells[i] : -1;
  return pairs;
}

namespace {

/// Where and how a block of a table goes.
struct Block {
  Range rows, cols;
  bool is_triangle;
  bool mirrors;
};

/// For columns that need no padding.
void write_in_place(const Table& table, Block block, MatrixView<double> cells) {
  const auto [rows, cols, is_triangle, mirrors] = block;
  const Padded<double> whole{cells.data, cells.row_stride};
  table.fill(rows, cols, whole.at(rows.first, cols.first));
  if (const Index first = std::max(cols.first, rows.end()); mirrors && first < cols.end()) {
    pack(cells.block(rows.first, first, rows.count, cols.end() - first).transposed(),
         whole.at(first, rows.first));
  }
}

template <class T>
void write_by_copies(const Table& table, Block block, MatrixView<T> cells) {
  const auto [rows, cols, is_triangle, mirrors] = block;
  const Index stride = round_up(cols.count, Table::step) + simd::lanes<double>;
  const Scratch<double> memory(rows.count * stride);
  const Padded<double> tile{memory.data(), stride};
  table.fill(rows, cols, tile);
  const auto copy = [](const double* from, T* to, Index to_step, Index size) {
    int overflows = 0;  // A bool would keep the loop scalar.
    for (Index k = 0; k < size; ++k) {
      const T cell = to[k * to_step] = static_cast<T>(from[k]);
      overflows |= std::is_same_v<T, float> && cell > std::numeric_limits<T>::max();
    }
    if (overflows) fail_float32_result();
  };
  const auto write = [&](const double* from, T* to, Index size) {
    cells.col_stride == 1 ? copy(from, to, 1, size) : copy(from, to, cells.col_stride, size);
  };
  for (Index i = rows.first; i < rows.end(); ++i) {
    const Index first = is_triangle ? std::max(cols.first, i + 1) : cols.first;
    if (first >= cols.end()) continue;
    T* const to = is_triangle ? &cells(0, pair_place(table.rows(), i, first)) : &cells(i, first);
    write(tile.row(i - rows.first) + first - cols.first, to, cols.end() - first);
  }
  if (!mirrors) return;
  const Index height = simd::padded<double>(rows.count);
  const Scratch<double> turned(cols.count * height);
  pack(tile.view(rows.count, cols.count).transposed(), {turned.data(), height});
  for (Index j = std::max(cols.first, rows.end()); j < cols.end(); ++j) {
    write(&turned[(j - cols.first) * height], &cells(j, rows.first), rows.count);
  }
}

}  // namespace

void write_table(const Table& table, bool symmetric, const OutputView& out) {
  // Few rows go in small tiles, which hug the diagonal, and share out evenly if they take long.
  const Index count = table.rows();
  const bool is_small = count <= 512;
  const Index height = (is_small ? 1 : 2) * Table::step;
  const Index width = (is_small && table.cycles() > 16 ? 1 : 8) * Table::step;
  const Index strips = ceil_div(count, height), across = ceil_div(table.cols(), width);
  const bool is_triangle = symmetric && out.rows() == 1 && out.cols() == count * (count - 1) / 2;
  if (!is_triangle) check_output(out, count, table.cols());
  // Computing a pair twice costs less than writing it down a column, unless it takes long.
  const bool mirrors = symmetric && !is_triangle && !table.has_quick_rows();
  const double cycles = table.cycles() * count * table.cols() / (mirrors || is_triangle ? 2 : 1);
  parallel_blocks(
      strips * across, 1, cycles / std::max<Index>(1, strips * across), [&](Range task) {
        const Index top = task.first / across * height,
                    right = std::min(table.cols(), (task.first % across + 1) * width);
        Index left = std::max(task.first % across * width, mirrors || is_triangle ? top : 0);
        const Range rows{top, std::min(height, count - top)};
        out.visit([&]<class T>(MatrixView<T> cells) {
          if constexpr (std::is_same_v<T, double>) {
            const Index whole = (right - left) / Table::step * Table::step;
            if (!is_triangle && cells.col_stride == 1 && whole > 0) {
              write_in_place(table, {rows, {left, whole}, false, mirrors}, cells);
              left += whole;
            }
          }
          if (left < right) {
            write_by_copies(table, {rows, {left, right - left}, is_triangle, mirrors}, cells);
          }
        });
      });
}

void for_each_strip(const Table& table, double cycles_per_pair,
                    FunctionRef<void(Range, Padded<double>)> visit) {
  const auto fill = [&](Range rows, Padded<double> cells) {
    table.fill(rows, {0, table.cols()}, cells);
    visit(rows, cells);
  };
  for_each_strip(table.rows(), table.cols(), table.cycles() + cycles_per_pair, fill);
}

void for_each_strip(Index rows, Index cols, double cycles_per_pair,
                    FunctionRef<void(Range, Padded<double>)> visit) {
  constexpr Index cached_cells = 64 << 10;
  const Index stride = round_up(cols, Table::step) + simd::lanes<double>;
  const Index height = std::clamp<Index>(cached_cells / stride / 4 * 4, 4, 32);
  parallel_blocks(rows, height, cycles_per_pair * cols, [&](Range strip) {
    const Scratch<double> cells(strip.count * stride);
    visit(strip, {cells.data(), stride});
  });
}

}  // namespace covary
