// The inner loop of the product kernel, for code that uses the sums while they are in registers.
#pragma once

#include "numeric/panel.hpp"

namespace covary {

/// Spreads the requests for upcoming memory over the steps of a product.
struct Fetcher {
  static constexpr Index line = 64;
  /// A step may ask for as much as it reads of b, which keeps up with a tile of the input.
  static constexpr int most_lines = ceil_div(tile_packs * sizeof(simd::Pack<float>), line);

  const char* first = nullptr;
  Index offset = 0;
  Index step = 0;

  template <class T>
  static Fetcher for_product(Upcoming upcoming, const MatrixView<const T>& a, Index width) {
    if (!upcoming.bytes || a.rows * a.cols * width == 0) return {};
    const Index steps = ceil_div(a.rows, tile_rows) * ceil_div(width, panel_width<T>) * a.cols;
    return {upcoming.first, 0, std::min(most_lines * line, ceil_div(upcoming.bytes, steps))};
  }
};

/// The last two tiles share what is left evenly: a very small tile waits on its own sums.
inline Index next_tile(Index left, Index most) {
  return left <= most ? left : std::min(most, left / 2);
}

/// Adds term(a(i, k), pack j of b's row k) to sums[i * Packs + j], in the order of k. Each step
/// asks for `Fetches` lines.
template <class T, Term term, int Fetches, int Rows, int Packs>
COVARY_INLINE void add_terms(simd::Pack<T>* sums, const MatrixView<const T>& a, Padded<const T> b,
                             Fetcher fetcher) {
  using Pack = simd::Pack<T>;
  const T* a_cells = a.data;
  const T* b_cells = b.data;
  COVARY_UNROLL_TWICE
  for (Index k = a.cols; k > 0; --k, a_cells += a.col_stride, b_cells += b.stride) {
    if constexpr (Fetches > 0) {
      COVARY_UNROLL
      for (Index i = 0; i < Fetches; ++i) {
        simd::prefetch(fetcher.first, fetcher.offset + i * Fetcher::line);
      }
      fetcher.offset += fetcher.step;
    }
    Pack right[Packs];
    COVARY_UNROLL
    for (int j = 0; j < Packs; ++j) right[j] = Pack::load(b_cells + j * simd::lanes<T>);
    COVARY_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Pack left = a_cells[i * a.row_stride];
      COVARY_UNROLL
      for (int j = 0; j < Packs; ++j) {
        Pack& sum = sums[i * Packs + j];
        if constexpr (term == Term::product) {
          sum = fma(left, right[j], sum);
        } else {
          const Pack difference = right[j] - left;
          sum = fma(difference, difference, sum);
        }
      }
    }
  }
}

}  // namespace covary
