#include <atomic>
#include <cmath>

#include "base/checks.hpp"
#include "numeric/distance/table.hpp"
#include "numeric/missing.hpp"
#include "numeric/tiles.hpp"

namespace covary {
namespace {

bool is_allowed(double cell, bool takes_gaps) {
  return ((cell >= 0) & (cell < infinity)) | (takes_gaps & std::isnan(cell));
}

/// Stored cells mark a missing pair with -1.
double with_gap(double cell) {
  return cell < 0 ? std::numeric_limits<double>::quiet_NaN() : cell;
}

/// Of a matrix, or of the upper triangle of `triangle` objects.
double cell_of(const auto& cells, Index triangle, Index i, Index j) {
  if (!triangle) return cells(i, j);
  return i == j ? 0 : cells(0, pair_place(triangle, std::min(i, j), std::max(i, j)));
}

[[noreturn]] void fail_pair(std::string_view name, Index i, Index j, double cell) {
  fail({"the ", name, " of the pair (", i, ", ", j, ") is ",
        std::isnan(cell)   ? Text("NaN")
        : std::isinf(cell) ? Text("infinity")
                           : Text(cell),
        cell < 0 ? ". Negative values in data are not allowed" : ", but must be a finite number"});
}

/// Calls `check(row, col)` on every cell, in order, if `is_sound(block)` fails for some block of
/// the `size` items that the cells make up.
void check_blocks(const DataView& data, Index size, Index block, auto is_sound, auto check) {
  std::atomic<bool> sound = true;
  parallel_blocks(size, block, 1.0 * data.rows() * data.cols() / size, [&](Range part) {
    if (!is_sound(part)) sound = false;
  });
  for (Index row = 0; !sound && row < data.rows(); ++row) {
    for (Index col = 0; col < data.cols(); ++col) check(row, col);
  }
}

/// Those in whole packs, if they are all finite and not negative; else none.
template <class T>
Index count_plain(const T* cells, Index size) {
  using Pack = simd::Pack<T>;
  const Index whole = size / simd::lanes<T> * simd::lanes<T>;
  Pack poison = T{0};
  for (Index i = 0; i < whole; i += simd::lanes<T>) {
    const Pack cell = Pack::load(cells + i);
    poison = poison | (abs(cell) - cell);
  }
  return poison.sum() == 0 ? whole : 0;
}

void check_cells(const DataView& data, bool takes_gaps, auto name_cell) {
  constexpr Index width = 4096;
  const Index across = ceil_div(data.cols(), width);
  const auto is_sound = [&](Range pieces) {
    return data.visit([&](auto cells) {
      Index faults = 0;
      for (Index piece = pieces.first; piece < pieces.end(); ++piece) {
        const Index first = piece % across * width, size = std::min(width, cells.cols - first);
        const auto* const run = &cells(piece / across, first);
        for (Index i = cells.col_stride == 1 ? count_plain(run, size) : 0; i < size; ++i) {
          faults += !is_allowed(run[i * cells.col_stride], takes_gaps);
        }
      }
      return faults == 0;
    });
  };
  check_blocks(data, data.rows() * across, 16, is_sound, [&](Index row, Index col) {
    if (!is_allowed(data(row, col), takes_gaps)) name_cell(row, col);
  });
}

void check_square(const DataView& data, bool takes_gaps, std::string_view name) {
  using Pack = simd::Pack<double>;
  constexpr Index side = 64;
  constexpr double rounding = 1e-5;  // Lets through what distances in float32 leave.
  const bool has_diagonal = name == "dissimilarity";  // Weights such as 1 / d have none.
  const Index count = data.rows();
  double slack = 0;
  for (Index col = 1; col < count; ++col) {
    slack = data(0, col) < infinity ? std::max(slack, data(0, col)) : slack;
  }
  slack *= rounding / 10;

  const Origin zero{Vector(count)};
  const auto is_sound = [&](Range rows) {
    alignas(64) double own[side * side], mirror[side * side];
    Pack faults = 0.0;
    // Pairing opposite strips would be uneven, so each takes the half of the matrix after it.
    const Index strips = ceil_div(count, side), strip = rows.first / side;
    for (Index offset = 0; offset <= strips / 2; ++offset) {
      const Index first = (strip + offset) % strips * side;
      const Range cols{first, std::min(side, count - first)};
      load_rows<double>(data, rows, cols, zero, {own, side});
      load_lanes<double>(data, cols, rows, zero, {mirror, side});
      for (Index i = 0; i < rows.count; ++i) {
        for (Index j = cols.count; j < side; ++j) own[i * side + j] = mirror[i * side + j] = 0;
        for (Index j = i * side; j < (i + 1) * side; j += simd::lanes<double>) {
          const Pack a = Pack::load(own + j), b = Pack::load(mirror + j), least = min(a, b);
          Pack fine = select(least < 0.0, Pack(0.0),
                             abs(a - b) < fma(least, Pack(rounding), Pack(slack + 1e-300)));
          if (takes_gaps) fine = select(is_observed(a) | is_observed(b), fine, Pack(0.0) < 1.0);
          faults = faults + select(fine, Pack(0.0), Pack(1.0));
        }
      }
    }
    return faults.sum() == 0;
  };
  check_blocks(data, count, side, is_sound, [&](Index i, Index j) {
    if (i == j && !has_diagonal) return;
    const double a = data(i, j), b = data(j, i);
    if (!is_allowed(a, takes_gaps)) fail_pair(name, i, j, a);
    if (!is_allowed(b, takes_gaps)) fail_pair(name, j, i, b);
    if (std::isnan(a) != std::isnan(b) || std::abs(a - b) > rounding * std::min(a, b) + slack) {
      fail({"the ", name, " matrix is not symmetric: the pair (", i, ", ", j, ") has ", a, " and ",
            b, "; average it with its transpose"});
    }
  });
  for (Index i = 0; i < count && has_diagonal; ++i) {
    if (data(i, i) > 1e3 * slack) {
      fail({"the dissimilarity of object ", i, " to itself is ", data(i, i), ", not 0; convert ",
            "similarities first"});
    }
  }
}

}  // namespace

GivenTable GivenTable::among(const DataView& data, bool takes_gaps, std::string_view name) {
  if (data.rows() == data.cols() && (data.rows() > 1 || data(0, 0) == 0)) {
    check_square(data, takes_gaps, name);
    return {data, data.rows(), data.rows(), 0};
  }
  const Index count = std::llround((1 + std::sqrt(1 + 8.0 * data.cols())) / 2);
  if (data.rows() != 1 || count * (count - 1) / 2 != data.cols()) {
    check_finite(data);
    fail({"a ", name,
          " matrix must be square, or the n (n - 1) / 2 cells of its upper triangle; got ",
          data.rows(), " x ", data.cols()});
  }
  check_cells(data, takes_gaps, [&](Index, Index place) {
    Index i = 0;
    while (pair_place(count, i, count - 1) < place) ++i;
    fail_pair(name, i, place - pair_place(count, i, i + 1) + i + 1, data(0, place));
  });
  return {data, count, count, count};
}

GivenTable GivenTable::to(const DataView& data, Index count, bool takes_gaps) {
  check_columns(data, count);
  check_cells(data, takes_gaps,
              [&](Index i, Index j) { fail_pair("dissimilarity", i, j, data(i, j)); });
  return {data, data.rows(), count, 0};
}

GivenTable GivenTable::unchecked(const DataView& data, Index count) {
  return {data, count, count, data.rows() == count && data.cols() == count ? 0 : count};
}

GivenTable GivenTable::part(PlaceList rows, PlaceList cols) const {
  GivenTable result(data_, rows.empty() ? this->rows() : std::ssize(rows),
                    cols.empty() ? this->cols() : std::ssize(cols), triangle_);
  result.row_list_ = rows;
  result.col_list_ = cols;
  return result;
}

double GivenTable::at(Index row, Index col) const {
  const Index i = row_list_.empty() ? row : row_list_[row],
              j = col_list_.empty() ? col : col_list_[col];
  return with_gap(cell_of(data_, triangle_, i, j));
}

void GivenTable::fill(Range rows, Range cols, Padded<double> out) const {
  data_.visit([&](const auto cells) {
    for (Index index = rows.first; index < rows.end(); ++index) {
      const Index i = row_list_.empty() ? index : row_list_[index], end = cols.end();
      double* const row = out.row(index - rows.first) - cols.first;
      Index place = cols.first;
      for (; place < end && !col_list_.empty(); ++place) {
        row[place] = with_gap(cell_of(cells, triangle_, i, col_list_[place]));
      }
      if (triangle_ && place <= i && place < end) {  // Down a column of the triangle.
        Index offset = pair_place(triangle_, place, i) * cells.col_stride;
        Index gap = (triangle_ - place - 2) * cells.col_stride;
        for (const Index last = std::min(i, end); place < last; ++place, gap -= cells.col_stride) {
          row[place] = cells.data[offset];
          offset += gap;
        }
        for (Index j = cols.first; j < place; ++j) row[j] = with_gap(row[j]);
        if (place < end) row[place++] = 0;
      }
      const Index start =
          triangle_ ? pair_place(triangle_, i, 0) * cells.col_stride : i * cells.row_stride;
      const auto copy = [&](auto step) {
        for (Index j = place; j < end; ++j) row[j] = with_gap(cells.data[start + j * step]);
      };
      cells.col_stride == 1 ? copy(std::integral_constant<Index, 1>()) : copy(cells.col_stride);
    }
  });
}

}  // namespace covary
