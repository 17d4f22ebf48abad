#include "numeric/tiles.hpp"

#include <algorithm>
#include <cmath>

#include "base/checks.hpp"
#include "numeric/centring.hpp"
#include "numeric/prefetch.hpp"

namespace covary {
namespace {

using simd::lanes;
using simd::Pack;

/// The cells of a cache line.
template <class In>
constexpr Index line = 64 / sizeof(In);

/// How far ahead to ask for cells: what memory delivers in the time that one request takes.
constexpr Index prefetch_bytes = 8 << 10;

/// The rows from which `count` cells can be read, starting at `col`, without leaving the array.
template <class In>
Index rows_with_room(const MatrixView<const In>& data, Index col, Index count) {
  const Index excess = col + count - data.cols;
  if (excess <= 0) return data.rows;
  return data.row_stride == data.cols ? data.rows - ceil_div(excess, data.cols) : 0;
}

/// Asks for the pack's worth of cells at `offset`.
template <Index Width, class In>
COVARY_INLINE void prefetch_pack(const In* cells, Index offset) {
  for (Index k = 0; k < Width; k += line<In>) simd::prefetch(cells, offset + k);
}

// The four ways to fill lanes. The first three take whole packs of consecutive rows.

template <class In, class Out, class Centre>
void copy_columns(const MatrixView<const In> data, const Range rows, const Range cols,
                  const Centre centre, const Padded<Out> tile) {
  constexpr Index width = lanes<Out>;
  const bool many_short_runs = cols.count > 8 && rows.count <= 8 * width;  // Hardware loses track.
  for (Index j = 0; j < cols.count; ++j) {
    const auto apply = centre.down(cols.first + j);
    const In* cells = &data(rows.first, cols.first + j);
    for (Index i = 0; i < rows.count; i += width) {
      if (many_short_runs) prefetch_pack<width>(cells, i + 2 * rows.count);
      apply(Adjacent{cells + i}).store(tile.row(j) + i);
    }
  }
}

/// For contiguous rows of a length so short that compilers load them whole and shuffle.
template <Index Length, class In, class Out, class Centre>
void split_short_rows(const MatrixView<const In> data, const Range rows, const Centre centre,
                      const Padded<Out> tile) {
  constexpr Index width = lanes<Out>, run = 8 * width;
  for (Index first = 0; first < rows.count; first += run) {
    const Index count = std::min(run, rows.count - first) / width * width;
    const In* cells = &data(rows.first + first, 0);
    alignas(64) In columns[Length][run];
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < Length; ++j) columns[j][i] = cells[i * Length + j];
    }
    for (Index j = 0; j < Length; ++j) {
      const auto apply = centre.down(j);
      for (Index i = 0; i < count; i += width) {
        apply(Adjacent{&columns[j][i]}).store(tile.row(j) + first + i);
      }
    }
  }
}

/// The hardware cannot foresee listed rows, though it follows a long one once it has begun.
template <class In>
void prefetch_listed(const MatrixView<const In>& data, RowSet rows, Range positions, Range cols) {
  const Index last = std::min(cols.count - 1, 2 * line<In>);
  for (Index i = positions.first; i < std::min(positions.end(), rows.count); ++i) {
    const In* cells = &data(rows[i], cols.first);
    for (Index j = 0; j < last; j += line<In>) simd::prefetch(cells, j);
    simd::prefetch(cells, last);
  }
}

/// The first `count` rows of the transpose. The shuffles for those past `Most` are compiled away.
template <Index Most, class T>
COVARY_INLINE void store_transposed(Pack<T>* square, Index count, Padded<T> tile) {
  simd::transpose(square);
  COVARY_UNROLL
  for (Index i = 0; i < Most; ++i) {
    if (i < count) square[i].store(tile.row(i));
  }
}

/// For contiguous rows of a few packs, with room to read past their end. They are all in the cache
/// together, so it goes down the rows for each pack of columns, in a loop with little else to do.
template <class In, class Out, class Centre>
void transpose_short_rows(const MatrixView<const In> data, const Range rows, const Centre centre,
                          const Padded<Out> tile) {
  constexpr Index width = lanes<Out>;
  const Index length = data.row_stride, ahead = is_cached(data) ? 0 : prefetch_bytes / sizeof(In);
  for (Index j = 0; j < length; j += width) {
    const auto apply = centre.across(j);
    const Index count = std::min(width, length - j);
    const auto go_down = [&]<Index Most>() {
      const In* cells = &data(rows.first, j);
      for (Index done = 0; done < rows.count; done += width, cells += width * length) {
        Pack<Out> square[width];
        COVARY_UNROLL
        for (Index i = 0; i < width; ++i) square[i] = apply(Adjacent{cells + i * length});
        if (ahead) prefetch_pack<Most * width>(cells, ahead + j * (width - 1));
        store_transposed<Most>(square, count, tile.at(j, done));
      }
    };
    count <= width / 2 ? go_down.template operator()<width / 2>()
                       : go_down.template operator()<width>();
  }
}

/// Any rows: transposes squares where rows are contiguous, and gathers what is left cell by cell.
template <class In, class Out, class Centre>
void transpose_rows(const MatrixView<const In> data, const RowSet rows, const Range cols,
                    const Centre centre, const Padded<Out> tile) {
  constexpr Index width = lanes<Out>;
  const bool contiguous = data.col_stride == 1;
  const Index whole = contiguous ? cols.count / width * width : 0;
  // Transposing a square costs about as much as gathering a quarter of its columns.
  const bool wide_tail = contiguous && cols.count - whole > width / 4;
  const Index roomy_rows = rows_with_room(data, cols.first + whole, width);
  const bool from_memory = !rows.list && !is_cached(data);
  const Index ahead =
      width * ceil_div(prefetch_bytes, width * cols.count * sizeof(In)) * data.row_stride;

  for (Index done = 0; done < rows.count; done += width) {
    const In* starts[width];
    bool square_tail = wide_tail;
    if (!rows.list && done + width <= rows.count) {
      for (Index i = 0; i < width; ++i) starts[i] = &data(rows.first + done + i, cols.first);
      square_tail &= rows.first + done + width <= roomy_rows;
    } else {
      for (Index i = 0; i < width; ++i) {
        const Index row = rows[std::min(done + i, rows.count - 1)];
        starts[i] = &data(row, cols.first);
        square_tail &= row < roomy_rows;
      }
      if (contiguous) prefetch_listed(data, rows, {done + 2 * width, width}, cols);
    }
    const Index end = square_tail ? cols.count : whole;
    for (Index j = 0; j < end; j += width) {
      const auto apply = centre.across(cols.first + j);
      Pack<Out> square[width];
      COVARY_UNROLL
      for (Index i = 0; i < width; ++i) square[i] = apply(Adjacent{starts[i] + j});
      if (from_memory && data.row_stride == cols.count) {
        // In the order of memory, and with the columns that are gathered, a share for each square.
        const Index last = (j + width < end ? j + width : cols.count) * width;
        for (Index k = j * width; k < last; k += line<In>) simd::prefetch(starts[0], k + ahead);
      } else if (from_memory) {
        COVARY_UNROLL
        for (Index i = 0; i < width; ++i) prefetch_pack<width>(starts[i], j + ahead);
      }
      const Padded<Out> target = tile.at(j, done);
      end - j <= width / 2 ? store_transposed<width / 2>(square, end - j, target)
                           : store_transposed<width>(square, end - j, target);
    }
    for (Index j = end; j < cols.count; ++j) {
      const auto cell = [&, offset = j * data.col_stride](Index i) { return starts[i][offset]; };
      centre.down(cols.first + j)(Scattered{cell}).store(tile.row(j) + done);
    }
  }
}

template <class In, class Out, class Centre>
void fill_lanes(const MatrixView<const In> data, const RowSet rows, const Range cols,
                const Centre centre, const Padded<Out> tile) {
  constexpr Index most_short_bytes = 256;
  if (cols.count == 0) return;
  Range packs{rows.first, rows.list ? 0 : rows.count / lanes<Out> * lanes<Out>};
  const bool whole_rows = data.col_stride == 1 && data.row_stride == cols.count && cols.first == 0;
  if (data.row_stride == 1) {
    copy_columns(data, packs, cols, centre, tile);
  } else if (whole_rows && cols.count == 2) {
    split_short_rows<2>(data, packs, centre, tile);
  } else if (whole_rows && cols.count == 3) {
    split_short_rows<3>(data, packs, centre, tile);
  } else if (whole_rows && cols.count == 4) {
    split_short_rows<4>(data, packs, centre, tile);
  } else if (whole_rows && packs.count > 0 && cols.count * sizeof(In) <= most_short_bytes) {
    const Index roomy = rows_with_room(data, 0, simd::padded<Out>(cols.count)) - rows.first;
    packs.count = std::clamp<Index>(roomy / lanes<Out> * lanes<Out>, 0, packs.count);
    transpose_short_rows(data, packs, centre, tile);
  } else {
    packs.count = 0;
  }
  if (packs.count == rows.count) return;
  transpose_rows(data, rows.part({packs.count, rows.count - packs.count}), cols, centre,
                 tile.at(0, packs.count));
}

/// `centre_of(i)` gives the centring of the tile's row i.
template <class In, class Out, class CentreOf>
void fill_rows(const MatrixView<const In> data, const RowSet rows, const Range cols,
               const CentreOf centre_of, const Padded<Out> tile) {
  constexpr Index width = lanes<Out>;
  const auto copy = [=]<class Cell>(const Cell* cells, Index i, Index end) {
    const auto centre = centre_of(i);
    for (Index j = 0; j < end; j += width) {
      centre.across(cols.first + j)(Adjacent{cells + j}).store(tile.row(i) + j);
    }
  };
  if (data.row_stride == 1 && data.col_stride != 1 && !rows.list) {
    fill_lanes(data.transposed(), cols, {rows.first, rows.count}, NoCentring<Out>{}, tile);
    for (Index i = 0; i < rows.count; ++i) copy(tile.row(i), i, cols.count);
    return;
  }
  const bool contiguous = data.col_stride == 1;
  const Index roomy_rows =
      contiguous ? rows_with_room(data, cols.first, simd::padded<Out>(cols.count)) : 0;
  const Index whole = contiguous ? cols.count / width * width : 0;
  const auto copy_row = [=](Index i, Index row) {
    const In* cells = data.data + row * data.row_stride + cols.first * data.col_stride;
    if (row < roomy_rows) [[likely]] {
      return cols.count <= width ? copy(cells, i, 1) : copy(cells, i, cols.count);
    }
    copy(cells, i, whole);
    for (Index j = whole; j < cols.count; j += width) {
      const auto cell = [&](Index k) {
        return cells[std::min(j + k, cols.count - 1) * data.col_stride];
      };
      centre_of(i).across(cols.first + j)(Scattered{cell}).store(tile.row(i) + j);
    }
  };
  Index i = 0;
  if (!rows.list && cols.count <= width) {  // Short rows leave no time for a test on each.
    for (const Index end = std::min(rows.count, roomy_rows - rows.first); i < end; ++i) {
      copy(data.data + (rows.first + i) * data.row_stride + cols.first, i, 1);
    }
  }
  for (; i < rows.count; ++i) copy_row(i, rows[i]);
}

}  // namespace

template <class T>
void load_rows(const DataView& data, RowSet rows, Range cols, const Origin& origin, Padded<T> tile,
               const std::int32_t* groups) {
  data.visit([&]<class In>(MatrixView<const In> cells) {
    if constexpr (sizeof(In) <= sizeof(T)) {
      const Centring<In, T> only{origin.cells<T>()};
      const auto own = [only, groups, step = origin.group_step<T>()](Index i) {
        const auto [factor, center, shift] = only.origin;
        return Centring<In, T>{{factor, center + groups[i] * step, shift + groups[i] * step}};
      };
      groups ? fill_rows(cells, rows, cols, own, tile)
             : fill_rows(cells, rows, cols, [only](Index) { return only; }, tile);
    }
  });
}

template <class T>
void load_lanes(const DataView& data, RowSet rows, Range cols, const Origin& origin,
                Padded<T> tile) {
  data.visit([&]<class In>(MatrixView<const In> cells) {
    using Centre = Centring<In, T>;
    fill_lanes(cells, rows, cols, Centre{origin.cells<typename Centre::Wide>()}, tile);
  });
}

template <class T>
void store_lanes(Padded<const T> tile, Range rows, const OutputView& out) {
  out.visit([&]<class Out>(const MatrixView<Out> cells) {
    // Squares that are transposed in registers; the rest goes cell by cell.
    Index square_cols = 0;
    if constexpr (std::is_same_v<Out, T>) {
      if (cells.col_stride == 1 && cells.cols >= lanes<T>) {
        square_cols = cells.cols / lanes<T> * lanes<T>;
        fill_lanes(tile.view(square_cols, simd::padded<T>(rows.count)), Range{0, square_cols},
                   {0, rows.count}, NoCentring<T>{},
                   Padded<T>{&cells(rows.first, 0), cells.row_stride});
      }
    }
    for (Index j = square_cols; j < cells.cols; ++j) {
      for (Index i = 0; i < rows.count; ++i) {
        const T cell = tile.row(j)[i];
        cells(rows.first + i, j) = static_cast<Out>(cell);
        if (sizeof(Out) < sizeof(T) && std::isinf(static_cast<Out>(cell)) && !std::isinf(cell)) {
          fail_float32_result();
        }
      }
    }
  });
}

void pack(MatrixView<const double> source, Padded<double> tile) {
  if (source.row_stride == 1 && source.col_stride != 1) {
    fill_lanes(source.transposed(), Range{0, source.cols}, {0, source.rows}, NoCentring<double>{},
               tile);
  } else {
    fill_rows(
        source, Range{0, source.rows}, {0, source.cols}, [](Index) { return NoCentring<double>{}; },
        tile);
  }
}

template void load_rows(const DataView&, RowSet, Range, const Origin&, Padded<float>,
                        const std::int32_t*);
template void load_rows(const DataView&, RowSet, Range, const Origin&, Padded<double>,
                        const std::int32_t*);
template void load_lanes(const DataView&, RowSet, Range, const Origin&, Padded<float>);
template void load_lanes(const DataView&, RowSet, Range, const Origin&, Padded<double>);
template void store_lanes(Padded<const float>, Range, const OutputView&);
template void store_lanes(Padded<const double>, Range, const OutputView&);

}  // namespace covary
