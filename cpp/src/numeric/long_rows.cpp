#include "numeric/long_rows.hpp"

#include <array>

#include "base/scratch.hpp"
#include "numeric/centring.hpp"
#include "numeric/prefetch.hpp"

namespace covary {
namespace {

using simd::lanes;
using simd::Pack;

/// A pass over a group of rows keeps up to this many sums for each, in 3/4 of the registers.
constexpr int most_sums = 4;
constexpr int group_rows = simd::registers * 3 / 4 / most_sums;

/// Centring takes three more registers.
constexpr int first_sums = simd::registers > 16 ? most_sums : most_sums - 1;

constexpr Index passes_for(Index sums) {
  return 1 + ceil_div(sums - first_sums, most_sums);
}

/// Whether the first pass leaves the rows centred for the others, or each centres them again, which
/// spares the L1 cache where there are registers for it.
template <class In, class T>
constexpr bool keeps_centred = simd::registers == 16 || sizeof(In) != sizeof(T);

/// What the passes over one group of rows share.
template <class In, class T>
struct Group {
  const In* rows[group_rows];
  Centring<In, T> centring;
  Range cols;
  T* centred;  ///< A pack of each row in turn.
  const char* upcoming;
  Index fetch_step;
};

/// Writes, for each of `Vectors` and then for the squares, a pack of partial sums for each row.
template <class In, class T, bool Centres, bool Squares, int Rows, int Vectors>
void pass(Group<In, T>& shared, Padded<const T> vectors, Padded<T> partial) {
  constexpr int count = Vectors + Squares;
  Pack<T> sums[count * Rows];
  COVARY_UNROLL
  for (int i = 0; i < count * Rows; ++i) sums[i] = T{0};

  Group<In, T> group = shared;
  for (Index col = group.cols.first; col < group.cols.end(); col += lanes<T>) {
    for (Index i = 0; i < group.fetch_step; i += 64) simd::prefetch(group.upcoming, i);
    group.upcoming += group.fetch_step;
    Pack<T> cells[Rows];
    const auto centre = group.centring.across(col);
    COVARY_UNROLL
    for (int i = 0; i < Rows; ++i, group.centred += lanes<T>) {
      if constexpr (Centres) {
        cells[i] = centre(Adjacent{group.rows[i] + col});
        if constexpr (keeps_centred<In, T>) cells[i].store(group.centred);
      } else {
        cells[i] = Pack<T>::load(group.centred);
      }
    }
    COVARY_UNROLL
    for (int j = 0; j < count; ++j) {
      const Pack<T> weights = j < Vectors ? Pack<T>::load(vectors.row(j) + col) : T{0};
      COVARY_UNROLL
      for (int i = 0; i < Rows; ++i) {
        sums[j * Rows + i] = fma(cells[i], j < Vectors ? weights : cells[i], sums[j * Rows + i]);
      }
    }
  }
  shared.upcoming = group.upcoming;
  COVARY_UNROLL
  for (int i = 0; i < count * Rows; ++i) sums[i].store(partial.row(i / Rows) + i % Rows * lanes<T>);
}

/// All the passes, from the last vectors to the first, with sums shared out evenly.
template <class In, class T, bool Squares, int Rows>
void multiply_group(Group<In, T>& group, Padded<const T> vectors, Index count, Padded<T> partial) {
  static constexpr auto passes = []<int... Less>(std::integer_sequence<int, Less...>) {
    return std::array{std::array{&pass<In, T, true, Squares, Rows, Less + 1 - Squares>...},
                      std::array{&pass<In, T, !keeps_centred<In, T>, false, Rows, Less + 1>...}};
  }(std::make_integer_sequence<int, most_sums>());
  for (Index left = count + Squares, later = 0; left > 0; later = 1) {
    const Index sums = later ? left / ceil_div(left, most_sums)
                             : std::min<Index>(first_sums, ceil_div(left, passes_for(left)));
    left -= sums;
    passes[later][sums - 1](group, vectors.at(left, 0), partial.at(left, 0));
  }
}

/// Adds the lanes of pack i of `partial`, in order, to totals[i]. Spare totals repeat the last.
template <class T>
void add_lanes(const T* partial, Index count, T* totals) {
  for (Index first = 0; first < count; first += lanes<T>) {
    Pack<T> square[lanes<T>];
    COVARY_UNROLL
    for (Index i = 0; i < lanes<T>; ++i) {
      square[i] = Pack<T>::load(partial + std::min(first + i, count - 1) * lanes<T>);
    }
    simd::add_lane_sums(square, totals + first);
  }
}

/// Adds the terms of `cols`, which are whole packs, reading contiguous rows where they lie.
template <bool Squares, class In, class T>
void add_along_rows(MatrixView<const In> data, RowSet rows, Range cols, const Origin& origin,
                    MatrixView<const T> vectors, Upcoming next, Padded<T> out) {
  const Index sums = vectors.rows + Squares;
  const Index groups = ceil_div(rows.count, group_rows), stride = groups * group_rows * lanes<T>;
  const Scratch<T> cells(group_rows * cols.count + sums * stride);
  const Padded<T> partial{cells.data() + group_rows * cols.count, stride};
  // Even data that would fit the L3 cache is fetched, since other programs may be using that.
  Group<In, T> group{
      .rows = {},
      .centring = {origin.cells<typename Centring<In, T>::Wide>()},
      .cols = cols,
      .centred = cells.data(),
      .upcoming = next.first,
      .fetch_step = next.bytes * lanes<T> / (groups * passes_for(sums) * cols.count)};
  for_each_block({0, rows.count}, group_rows, [&](Range part) {
    for (Index i = 0; i < group_rows; ++i) {
      group.rows[i] = &data(rows[std::min(part.first + i, rows.count - 1)], 0);
    }
    const auto multiply = part.count == 1 ? multiply_group<In, T, Squares, 1>
                                          : multiply_group<In, T, Squares, group_rows>;
    multiply(group, {vectors.data, vectors.row_stride}, vectors.rows,
             partial.at(0, part.first * lanes<T>));
  });
  for (Index j = 0; j < sums; ++j) add_lanes(partial.row(j), rows.count, out.row(j));
}

/// The same sums for any layout, with a lane for each row: every `step`th column makes one.
template <bool Squares, class T>
void add_across_rows(const DataView& data, RowSet rows, Range cols, Index step,
                     const Origin& origin, MatrixView<const T> vectors, Padded<T> out) {
  const Index width = simd::padded<T>(rows.count), stride = odd_stride<T>(width);
  const Scratch<T> cells(cols.count * stride);
  const Padded<T> tile{cells.data(), stride};
  load_lanes(data, rows, cols, origin, tile);
  for (Index first = 0; first < step; ++first) {
    panel_product<T>({&vectors(0, cols.first + first), vectors.rows, cols.count / step,
                      vectors.row_stride, step},
                     {tile.row(first), stride * step}, width, out, Update::add);
  }
  for (Index i = 0; Squares && i < width; i += lanes<T>) {
    squared_lengths(tile.at(0, i), cols.count).add_to(out.row(vectors.rows) + i);
  }
}

template <bool Squares, class T>
void multiply_rows(const DataView& data, RowSet rows, const Origin& origin,
                   MatrixView<const T> vectors, Padded<T> out) {
  for (Index j = 0; j < vectors.rows + Squares; ++j) {
    std::fill_n(out.row(j), simd::padded<T>(rows.count), T{0});
  }
  const Index whole = data.cols() / lanes<T> * lanes<T>;
  const Upcoming next = rows_after(data, rows);
  for_each_block({0, whole}, run_length * lanes<T>, [&](Range run) {
    data.visit([&]<class In>(MatrixView<const In> cells) {
      if constexpr (Squares || sizeof(In) <= sizeof(T)) {
        if (cells.col_stride == 1) {
          return add_along_rows<Squares>(cells, rows, run, origin, vectors, next.part(run, whole),
                                         out);
        }
      }
      add_across_rows<Squares>(data, rows, run, lanes<T>, origin, vectors, out);
    });
  });
  if (whole < data.cols()) {
    add_across_rows<Squares>(data, rows, {whole, data.cols() - whole}, 1, origin, vectors, out);
  }
}

}  // namespace

template <class T>
void long_row_products(const DataView& data, RowSet rows, const Origin& origin,
                       MatrixView<const T> vectors, Padded<T> out) {
  multiply_rows<false>(data, rows, origin, vectors, out);
}

template void long_row_products(const DataView&, RowSet, const Origin&, MatrixView<const float>,
                                Padded<float>);
template void long_row_products(const DataView&, RowSet, const Origin&, MatrixView<const double>,
                                Padded<double>);

void long_row_products_and_squares(const DataView& data, RowSet rows, const Origin& origin,
                                   MatrixView<const float> vectors, Padded<float> out) {
  multiply_rows<true>(data, rows, origin, vectors, out);
}

}  // namespace covary
