#include "numeric/panel.hpp"

#include <array>
#include <utility>

#include "numeric/register_tile.hpp"

namespace covary {
namespace {

using simd::lanes;
using simd::Pack;

/// A tile this deep, in rows this far apart, asks for its cells of c, which arrive while it runs.
constexpr Index least_depth_to_fetch = 32, least_stride_to_fetch = 256;

template <class T, Term term, int Fetches, int Rows, int Packs>
void tile(const MatrixView<const T>& a, Padded<const T> b, Padded<T> c, Update update,
          const Fetcher& fetcher) {
  Pack<T> sums[Rows * Packs];
  COVARY_UNROLL
  for (int i = 0; i < Rows * Packs; ++i) sums[i] = T{0};

  if (a.cols >= least_depth_to_fetch && c.stride >= least_stride_to_fetch) {
    COVARY_UNROLL
    for (int i = 0; i < Rows; ++i) {
      for (Index j = 0; j < Packs * lanes<T>; j += Fetcher::line / sizeof(T))
        simd::prefetch(c.row(i), j);
      simd::prefetch(c.row(i), Packs * lanes<T> - 1);
    }
  }

  add_terms<T, term, Fetches, Rows, Packs>(sums, a, b, fetcher);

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
  Fetcher fetcher = Fetcher::for_product(upcoming, a, width);
  const auto& kernels = term != Term::product ? tiles<T, Term::squared_difference>
                        : fetcher.step > Fetcher::line
                            ? tiles<T, Term::product, Fetcher::most_lines>
                        : fetcher.step > 0 ? tiles<T, Term::product, 1>
                                           : tiles<T, Term::product>;
  for (Index col = 0, packs = 0; col < width; col += packs * lanes<T>) {
    packs = next_tile(ceil_div(width - col, lanes<T>), tile_packs);
    for (Index row = 0, rows = 0; row < a.rows; row += rows) {
      rows = next_tile(a.rows - row, most_rows(packs));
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
