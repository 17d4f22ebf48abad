#include "numeric/panel.hpp"

#include <array>
#include <utility>

namespace covary {
namespace {

using simd::lanes;
using simd::Pack;

constexpr Index line = 64;
/// A step may ask for as much as it reads of b, which keeps up with a tile of the input.
constexpr int most_fetches = ceil_div(tile_packs * sizeof(Pack<float>), line);

/// Asks for the lines from `offset` on, and moves on by `step`.
struct Fetcher {
  const char* first;
  Index offset, step;
};

template <class T, Term term, int Fetches, int Rows, int Packs>
void tile(const MatrixView<const T>& a, Padded<const T> b, Padded<T> c, Update update,
          const Fetcher& fetcher) {
  Pack<T> sums[Rows * Packs];
  COVARY_UNROLL
  for (int i = 0; i < Rows * Packs; ++i) sums[i] = T{0};

  const T* a_cells = a.data;
  const T* b_cells = b.data;
  auto [first, offset, step] = fetcher;
  for (Index k = a.cols; k > 0; --k, a_cells += a.col_stride, b_cells += b.stride) {
    if constexpr (Fetches > 0) {
      COVARY_UNROLL
      for (Index i = 0; i < Fetches; ++i) simd::prefetch(first, offset + i * line);
      offset += step;
    }
    Pack<T> right[Packs];
    COVARY_UNROLL
    for (int j = 0; j < Packs; ++j) right[j] = Pack<T>::load(b_cells + j * lanes<T>);
    COVARY_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Pack<T> left = a_cells[i * a.row_stride];
      COVARY_UNROLL
      for (int j = 0; j < Packs; ++j) {
        Pack<T>& sum = sums[i * Packs + j];
        if constexpr (term == Term::product) {
          sum = fma(left, right[j], sum);
        } else {
          const Pack<T> difference = right[j] - left;
          sum = fma(difference, difference, sum);
        }
      }
    }
  }

  const Pack<T> sign = T(update == Update::subtract ? -1 : 1);
  COVARY_UNROLL
  for (int i = 0; i < Rows * Packs; ++i) {
    T* cells = c.row(i / Packs) + i % Packs * lanes<T>;
    (update == Update::assign ? sums[i] : fma(sign, sums[i], Pack<T>::load(cells))).store(cells);
  }
}

/// A narrow tile is taller, or it would wait on its own sums.
constexpr int tallest = std::max(tile_rows, 6);
constexpr int most_rows(Index packs) {
  return packs == tile_packs ? tile_rows : tallest;
}

template <class T, Term term, int Fetches, int Rows, int Packs>
constexpr auto tile_of_shape = &tile<T, term, Fetches, std::min(Rows, most_rows(Packs)), Packs>;

template <class T, Term term, int Fetches, int... Shapes>
constexpr auto tiles_by_shape(std::integer_sequence<int, Shapes...>) {
  return std::array{
      tile_of_shape<T, term, Fetches, Shapes / tile_packs + 1, Shapes % tile_packs + 1>...};
}

template <class T, Term term, int Fetches = 0>
constexpr auto tiles =
    tiles_by_shape<T, term, Fetches>(std::make_integer_sequence<int, tallest * tile_packs>());

}  // namespace

template <class T>
void panel_product(MatrixView<const T> a, Padded<const T> b, Index width, Padded<T> c,
                   Update update, Term term, Upcoming upcoming) {
  Fetcher fetcher{upcoming.first, 0, 0};
  if (upcoming.bytes && a.rows * a.cols * width > 0) {
    const Index steps = ceil_div(a.rows, tile_rows) * ceil_div(width, panel_width<T>) * a.cols;
    fetcher.step = std::min(most_fetches * line, ceil_div(upcoming.bytes, steps));
  }
  const auto& kernels = term != Term::product ? tiles<T, Term::squared_difference>
                        : fetcher.step > line ? tiles<T, Term::product, most_fetches>
                        : fetcher.step > 0    ? tiles<T, Term::product, 1>
                                              : tiles<T, Term::product>;
  // The last two tiles share what is left evenly: a very small tile waits on its own sums.
  const auto next = [](Index left, Index most) {
    return left <= most ? left : std::min(most, left / 2);
  };
  for (Index col = 0, packs = 0; col < width; col += packs * lanes<T>) {
    packs = next(ceil_div(width - col, lanes<T>), tile_packs);
    for (Index row = 0, rows = 0; row < a.rows; row += rows) {
      rows = next(a.rows - row, most_rows(packs));
      kernels[(rows - 1) * tile_packs + packs - 1](a.block(row, 0, rows, a.cols), b.at(0, col),
                                                   c.at(row, col), update, fetcher);
      fetcher.offset += fetcher.step * a.cols;
    }
  }
}

template void panel_product(MatrixView<const float>, Padded<const float>, Index, Padded<float>,
                            Update, Term, Upcoming);
template void panel_product(MatrixView<const double>, Padded<const double>, Index, Padded<double>,
                            Update, Term, Upcoming);

}  // namespace covary
