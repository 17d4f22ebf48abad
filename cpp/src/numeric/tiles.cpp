#include "numeric/tiles.hpp"

#include <algorithm>
#include <cmath>

namespace covary {
namespace {

using simd::lanes;
using simd::Pack;

/// How far ahead to ask for cells: what memory delivers in the time that one request takes.
constexpr Index prefetch_bytes = 8 << 10;
/// Data up to this size is likely in a cache already, where asking ahead only costs time.
template <class In>
bool is_cached(const MatrixView<const In>& data) {
  return data.rows * data.cols * sizeof(In) <= 16 << 20;
}

/// A pack's worth of cells, side by side in memory.
template <class In>
struct Adjacent {
  const In* cells;

  template <class T>
  COVARY_INLINE Pack<T> pack(Index first = 0) const {
    return Pack<T>::load(cells + first);
  }
};

/// A pack's worth of cells, of which number i is `cell(i)`.
template <class Cell>
struct Scattered {
  Cell cell;

  template <class T>
  COVARY_INLINE Pack<T> pack(Index first = 0) const {
    return Pack<T>::from([&](Index i) { return cell(first + i); });
  }
};

template <class In>
Adjacent(const In*) -> Adjacent<In>;
template <class Cell>
Scattered(Cell) -> Scattered<Cell>;

/// Centres cells of type In into packs of type Out, in the wider of the two types.
template <class In, class Out>
struct Centring {
  using Wide = std::common_type_t<In, Out>;
  static constexpr Index halves = lanes<Out> / lanes<Wide>;
  Origin::Cells<Wide> origin;

  struct Loaded {
    Pack<Wide> center[halves], factor[halves], remainder;

    template <class Cells>
    COVARY_INLINE Pack<Out> operator()(const Cells& cells) const {
      const auto centred = [&](Index half) {
        Pack<Wide> value = cells.template pack<Wide>(half * lanes<Wide>) - center[half];
        if constexpr (std::is_same_v<Wide, float>) value = value - remainder;
        return value * factor[half];
      };
      if constexpr (halves == 1) {
        return centred(0);
      } else {
        return simd::narrow(centred(0), centred(1));
      }
    }
  };

  /// For a pack of consecutive columns from `col`.
  COVARY_INLINE Loaded across(Index col) const {
    return load(
        [col](const Wide* part, Index lane) { return Pack<Wide>::load(part + col + lane); });
  }
  /// For a pack of cells of one column.
  COVARY_INLINE Loaded down(Index col) const {
    return load([col](const Wide* part, Index) { return Pack<Wide>(part[col]); });
  }

  template <class Load>
  COVARY_INLINE Loaded load(Load part) const {
    Loaded loaded;
    for (Index half = 0; half < halves; ++half) {
      loaded.center[half] = part(origin.center, half * lanes<Wide>);
      loaded.factor[half] = part(origin.factor, half * lanes<Wide>);
    }
    loaded.remainder = std::is_same_v<Wide, float> ? part(origin.remainder, 0) : Wide{0};
    return loaded;
  }
};

template <class Out>
struct NoCentring {
  COVARY_INLINE NoCentring across(Index) const { return {}; }
  COVARY_INLINE NoCentring down(Index) const { return {}; }
  template <class Cells>
  COVARY_INLINE Pack<Out> operator()(const Cells& cells) const {
    return cells.template pack<Out>();
  }
};

/// The rows from which `count` cells can be read, starting at `col`, without leaving the array.
template <class In>
Index rows_with_room(const MatrixView<const In>& data, Index col, Index count) {
  const Index excess = col + count - data.cols;
  if (excess <= 0) return data.rows;
  return data.row_stride == data.cols ? data.rows - ceil_div(excess, data.cols) : 0;
}

/// Whole packs of rows whose cells are `Stride` apart in each column: 1, or the length of short
/// rows, which compilers then load whole and shuffle. Returns the rows done.
template <Index Stride, class In, class Out, class Centre>
Index fill_columns(const MatrixView<const In> data, const Range rows, const Range cols,
                   const Centre centre, const Padded<Out> tile) {
  constexpr Index width = lanes<Out>;
  const Index done = rows.count / width * width;
  if constexpr (Stride == 1) {
    for (Index j = 0; j < cols.count; ++j) {
      const auto apply = centre.down(cols.first + j);
      const In* cells = &data(rows.first, cols.first + j);
      for (Index i = 0; i < done; i += width) {
        if (cols.count > 8 &&
            done <= 8 * width) {  // Too many short runs for the hardware to follow.
          for (Index k = 0; k < width; k += 64 / sizeof(In))
            simd::prefetch(cells, i + k + 2 * done);
        }
        apply(Adjacent{cells + i}).store(tile.row(j) + i);
      }
    }
  } else {
    constexpr Index run = 8 * width;
    for (Index first = 0; first < done; first += run) {
      const Index count = std::min(run, done - first);
      const In* cells = &data(rows.first + first, 0);
      alignas(64) In columns[Stride][run];
      for (Index i = 0; i < count / width * width; ++i) {
        for (Index j = 0; j < Stride; ++j) columns[j][i] = cells[i * Stride + j];
      }
      for (Index j = 0; j < Stride; ++j) {
        const auto apply = centre.down(j);
        for (Index i = 0; i < count; i += width) {
          apply(Adjacent{&columns[j][i]}).store(tile.row(j) + first + i);
        }
      }
    }
  }
  return done;
}

template <class In, class Out, class Centre>
void fill_lanes(const MatrixView<const In> data, const RowSet rows, const Range cols,
                const Centre centre, const Padded<Out> tile) {
  constexpr Index width = lanes<Out>;
  Index done = 0;
  if (const Range range{rows.first, rows.count}; !rows.list) {
    const Index length =
        data.col_stride == 1 && data.row_stride == cols.count && cols.first == 0 ? cols.count : 0;
    done = data.row_stride == 1 ? fill_columns<1>(data, range, cols, centre, tile)
           : length == 2        ? fill_columns<2>(data, range, cols, centre, tile)
           : length == 3        ? fill_columns<3>(data, range, cols, centre, tile)
           : length == 4        ? fill_columns<4>(data, range, cols, centre, tile)
                                : 0;
  }

  // Transposing a square costs about as much as gathering a quarter of its columns.
  const Index whole = cols.count / width * width;
  const bool wide_tail = cols.count - whole > width / 4;
  const Index roomy_rows = rows_with_room(data, cols.first + whole, width);
  constexpr Index line = 64 / sizeof(In);
  const Index listed_start = std::min(cols.count - 1, 2 * line);
  const bool prefetch_ahead = !rows.list && !is_cached(data);
  const Index ahead =
      width * ceil_div(prefetch_bytes, width * cols.count * sizeof(In)) * data.row_stride;
  for (; done < rows.count; done += width) {
    const In* starts[width];
    bool roomy = wide_tail;
    if (!rows.list && done + width <= rows.count) {
      for (Index i = 0; i < width; ++i) starts[i] = &data(rows.first + done + i, cols.first);
      roomy &= rows.first + done + width <= roomy_rows;
    } else {
      for (Index i = 0; i < width; ++i) {
        const Index row = rows[std::min(done + i, rows.count - 1)];
        starts[i] = &data(row, cols.first);
        roomy &= row < roomy_rows;
      }
    }
    // The hardware cannot foresee listed rows, and loses track of a pack of rows read side by side.
    if (rows.list && data.col_stride == 1) {
      for (Index i = done + 2 * width; i < std::min(done + 3 * width, rows.count); ++i) {
        const In* cells = &data(rows.list[i], cols.first);
        for (Index j = 0; j < listed_start; j += line) simd::prefetch(cells + j);
        simd::prefetch(cells + listed_start);
      }
    }
    Index j = 0;
    for (const Index end = data.col_stride != 1 ? 0
                           : roomy              ? cols.count
                                                : whole;
         j < end; j += width) {
      const auto apply = centre.across(cols.first + j);
      Pack<Out> square[width];
      COVARY_UNROLL
      for (Index i = 0; i < width; ++i) square[i] = apply(Adjacent{starts[i] + j});
      if (prefetch_ahead) {
        COVARY_UNROLL
        for (Index i = 0; i < width; ++i) {
          for (Index k = 0; k < width; k += line) simd::prefetch(starts[i], j + k + ahead);
        }
      }
      simd::transpose(square);
      COVARY_UNROLL
      for (Index i = 0; i < width; ++i) {
        if (j + i < end) square[i].store(tile.row(j + i) + done);
      }
    }
    for (; j < cols.count; ++j) {
      const auto cell = [&, offset = j * data.col_stride](Index i) { return starts[i][offset]; };
      centre.down(cols.first + j)(Scattered{cell}).store(tile.row(j) + done);
    }
  }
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

Origin::Origin(MatrixView<const double> centers, std::span<const double> factors)
    : stride_(centers.cols + lanes<float>),
      doubles_((1 + centers.rows) * stride_),
      floats_((1 + 2 * centers.rows) * stride_) {
  for (Index col = 0; col < centers.cols; ++col) {
    doubles_[col] = factors.empty() ? 1 : factors[factors.size() == 1 ? 0 : col];
    floats_[col] = static_cast<float>(doubles_[col]);
  }
  for (Index group = 0; group < centers.rows; ++group) {
    double* exact = &doubles_[(1 + group) * stride_];
    float* rounded = &floats_[(1 + 2 * group) * stride_];
    for (Index col = 0; col < centers.cols; ++col) exact[col] = centers(group, col);
    for (Index col = 0; col < centers.cols; ++col) rounded[col] = static_cast<float>(exact[col]);
    for (Index col = 0; col < centers.cols; ++col) {
      rounded[stride_ + col] = static_cast<float>(exact[col] - rounded[col]);
    }
  }
}

double unit_factor(double size) {
  constexpr int most_exponent = 1000;  // Keeps the factor itself finite and normal.
  if (!std::isfinite(size) || size <= 0) return 1;
  return std::ldexp(1.0, -std::clamp(std::ilogb(size), -most_exponent, most_exponent));
}

template <class T>
void load_rows(const DataView& data, RowSet rows, Range cols, const Origin& origin, Padded<T> tile,
               const std::int32_t* groups) {
  data.visit([&]<class In>(MatrixView<const In> cells) {
    if constexpr (sizeof(In) <= sizeof(T)) {
      const Centring<In, T> only{origin.cells<T>()};
      const auto own = [only, groups, step = origin.group_step<T>()](Index i) {
        const auto [factor, center, remainder] = only.origin;
        return Centring<In, T>{{factor, center + groups[i] * step, remainder + groups[i] * step}};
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
        cells(rows.first + i, j) = static_cast<Out>(tile.row(j)[i]);
      }
    }
  });
}

void prefetch_block(const DataView& data, Range rows, Range cols, Index part, Index parts) {
  data.visit([&]<class In>(MatrixView<const In> cells) {
    constexpr Index line = 64 / sizeof(In);
    const Index height = std::min(rows.end(), cells.rows) - rows.first;
    const Index width = std::min(cols.end(), cells.cols) - cols.first;
    if (height <= 0 || width <= 0 || is_cached(cells)) return;
    auto runs = cells.block(rows.first, cols.first, height, width);
    if (runs.col_stride != 1) runs = runs.transposed();
    if (runs.col_stride != 1) return;
    if (runs.row_stride == runs.cols) runs = {runs.data, 1, runs.rows * runs.cols};
    const Index lines = ceil_div(runs.cols, line);
    const Range own = share(runs.rows * lines, parts, part);
    for (Index run = own.first / lines, i = own.first % lines, left = own.count; left > 0;
         ++run, i = 0) {
      for (; i < lines && left > 0; ++i, --left) simd::prefetch(&runs(run, 0) + i * line);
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
