#include "numeric/tiles.hpp"

#include <algorithm>
#include <cmath>

namespace covary {
namespace {

using simd::lanes;
using simd::Pack;

/// Centres cells of type In into packs of type Out, in the wider of the two types.
template <class In, class Out>
struct Centring {
  using Wide = std::common_type_t<In, Out>;
  Origin::Cells<Wide> origin;

  /// A pack of consecutive columns from `col` (Step 1), or of cells of the one column (Step 0).
  template <int Step, class Cell>
  COVARY_INLINE Pack<Out> apply(const Cell* cells, Index col) const {
    if constexpr (std::is_same_v<Wide, Out>) {
      const auto at = [col](const Out* part) {
        return Step ? Pack<Out>::load(part + col) : Pack<Out>(part[col]);
      };
      Pack<Out> centred = Pack<Out>::load(cells) - at(origin.center);
      if constexpr (std::is_same_v<Out, float>) centred = centred - at(origin.remainder);
      return centred * at(origin.factor);
    } else {
      const Wide* center = origin.center + col;
      const Wide* factor = origin.factor + col;
      return Pack<Out>::from(
          [&](Index i) { return (cells[i] - center[Step * i]) * factor[Step * i]; });
    }
  }
};

template <class Out>
struct NoCentring {
  template <int Step, class Cell>
  COVARY_INLINE Pack<Out> apply(const Cell* cells, Index) const {
    return Pack<Out>::load(cells);
  }
};

/// The rows from which `count` cells can be read, starting at `col`, without leaving the array.
template <class In>
Index rows_with_room(const MatrixView<const In>& data, Index col, Index count) {
  const Index excess = col + count - data.cols;
  if (excess <= 0) return data.rows;
  return data.row_stride == data.cols ? data.rows - ceil_div(excess, data.cols) : 0;
}

template <class In, class Out, class Centre>
void fill_lanes(const MatrixView<const In> data, const RowSet rows, const Range cols,
                const Centre centre, const Padded<Out> tile) {
  constexpr Index width = lanes<Out>;
  Index done = 0;
  if (data.row_stride == 1 && !rows.list) {
    done = rows.count / width * width;
    for (Index j = 0; j < cols.count; ++j) {
      const In* cells = &data(rows.first, cols.first + j);
      for (Index i = 0; i < done; i += width) {
        simd::prefetch(cells + i + done);
        centre.template apply<0>(cells + i, cols.first + j).store(tile.row(j) + i);
      }
    }
  }

  // Transposing a square costs about as much as gathering a quarter of its columns.
  const Index whole = cols.count / width * width;
  const bool wide_tail = cols.count - whole > width / 4;
  const Index roomy_rows = rows_with_room(data, cols.first + whole, width);
  for (; done < rows.count; done += width) {
    const In* starts[width];
    Index last_row = 0;
    for (Index i = 0; i < width; ++i) {
      const Index row = rows[std::min(done + i, rows.count - 1)];
      starts[i] = &data(row, cols.first);
      last_row = std::max(last_row, row);
    }
    const auto transpose_square = [&](Index j, Index kept) {
      Pack<Out> square[width];
      COVARY_UNROLL
      for (Index i = 0; i < width; ++i) {
        square[i] = centre.template apply<1>(starts[i] + j, cols.first + j);
      }
      simd::transpose(square);
      COVARY_UNROLL
      for (Index i = 0; i < width; ++i) {
        if (i < kept) square[i].store(tile.row(j + i) + done);
      }
    };
    Index j = 0;
    if (data.col_stride == 1) {
      const Index end = wide_tail && last_row < roomy_rows ? cols.count : whole;
      for (; j < end; j += width) transpose_square(j, end - j);
    }
    for (; j < cols.count; ++j) {
      In gathered[width];
      COVARY_UNROLL
      for (Index i = 0; i < width; ++i) gathered[i] = starts[i][j * data.col_stride];
      centre.template apply<0>(gathered, cols.first + j).store(tile.row(j) + done);
    }
  }
}

/// `centre_of(i)` gives the centring of the tile's row i.
template <class In, class Out, class CentreOf>
void fill_rows(const MatrixView<const In> data, const RowSet rows, const Range cols,
               const CentreOf centre_of, const Padded<Out> tile) {
  constexpr Index width = lanes<Out>;
  if (data.row_stride == 1 && data.col_stride != 1 && !rows.list) {
    fill_lanes(data.transposed(), cols, {rows.first, rows.count}, NoCentring<Out>{}, tile);
    for (Index i = 0; i < rows.count; ++i) {
      const auto centre = centre_of(i);
      for (Index j = 0; j < cols.count; j += width) {
        centre.template apply<1>(tile.row(i) + j, cols.first + j).store(tile.row(i) + j);
      }
    }
    return;
  }
  const Index roomy_rows = rows_with_room(data, cols.first, simd::padded<Out>(cols.count));
  for (Index i = 0; i < rows.count; ++i) {
    const auto centre = centre_of(i);
    const In* cells = &data(rows[i], cols.first);
    Index j = 0;
    if (data.col_stride == 1) {
      const Index end = rows[i] < roomy_rows ? cols.count : cols.count / width * width;
      for (; j < end; j += width) {
        centre.template apply<1>(cells + j, cols.first + j).store(tile.row(i) + j);
      }
    }
    for (; j < cols.count; j += width) {
      In gathered[width];
      COVARY_UNROLL
      for (Index lane = 0; lane < width; ++lane) {
        gathered[lane] = cells[std::min(j + lane, cols.count - 1) * data.col_stride];
      }
      centre.template apply<1>(gathered, cols.first + j).store(tile.row(i) + j);
    }
  }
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
      const Centring<In, T> only{origin.cells<T>(0)};
      const auto own = [&](Index i) { return Centring<In, T>{origin.cells<T>(groups[i])}; };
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
    fill_lanes(cells, rows, cols, Centre{origin.cells<typename Centre::Wide>(0)}, tile);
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
