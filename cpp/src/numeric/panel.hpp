// The register-tiled kernel under every product, cross-product and distance in the library.
#pragma once

#include "base/simd.hpp"
#include "covary/matrix.hpp"

namespace covary {

/// A tile of sums is `tile_rows` x `tile_packs`, leaving a quarter of the registers for operands.
inline constexpr int tile_rows = simd::registers / 4;
inline constexpr int tile_packs = 3;
template <class T>
inline constexpr Index panel_width = tile_packs * simd::lanes<T>;

enum class Term { product, squared_difference };
enum class Update { assign, add, subtract };

/// Rows that are contiguous, and padded to whole packs.
template <class T>
struct Padded {
  T* data;
  Index stride;

  T* row(Index index) const { return data + index * stride; }
  Padded at(Index row, Index col) const { return {data + row * stride + col, stride}; }
  MatrixView<T> view(Index rows, Index cols) const { return {data, rows, cols, stride}; }
  operator Padded<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, stride};
  }
};

/// Memory to ask for, a little at each step of a product, so that it arrives while that runs.
struct Upcoming {
  const char* first = nullptr;
  Index bytes = 0;

  template <class T>
  static Upcoming of(const T* cells, Index count) {
    return {reinterpret_cast<const char*>(cells), count * Index{sizeof(T)}};
  }
  Upcoming part(Range own, Index whole) const {
    return {first + bytes * own.first / whole, bytes * own.count / whole};
  }
};

/// Updates c(i, j) with the sum over k of term(a(i, k), b(k, j)), for j below `width` rounded up to
/// whole packs. Each sum runs in the order of k, so its bits do not depend on the shapes.
template <class T>
void panel_product(MatrixView<const T> a, Padded<const T> b, Index width, Padded<T> c,
                   Update update = Update::assign, Term term = Term::product,
                   Upcoming upcoming = {});

/// The same in runs of `run_length` terms. A run of b stays in the L1 cache, and a term is rounded
/// far fewer times than there are terms.
inline constexpr Index run_length = 128;
template <class T>
void product_in_runs(MatrixView<const T> a, Padded<const T> b, Index width, Padded<T> c,
                     Term term = Term::product, Upcoming upcoming = {}) {
  for (Index first = 0; first < a.cols; first += run_length) {
    const Range run{first, std::min(run_length, a.cols - first)};
    panel_product(a.block(0, first, a.rows, run.count), b.at(first, 0), width, c,
                  first ? Update::add : Update::assign, term,
                  upcoming.bytes ? upcoming.part(run, a.cols) : upcoming);
  }
}

/// Of the rows in the first pack of lanes. It rounds no more often than `product_in_runs`.
template <class T>
COVARY_INLINE simd::Pack<T> squared_lengths(Padded<T> tile, Index cols) {
  using Pack = simd::Pack<T>;
  constexpr Index chains = 4, most_in_one_chain = 24;
  Pack total = T{0};
  if (cols <= most_in_one_chain) {
    for (Index j = 0; j < cols; ++j) {
      const Pack cell = Pack::load(tile.row(j));
      total = fma(cell, cell, total);
    }
    return total;
  }
  for (Index j = 0; j < cols;) {
    Pack sums[chains] = {T{0}, T{0}, T{0}, T{0}};
    const auto add = [&](Pack& sum) {
      const Pack cell = Pack::load(tile.row(j++));
      sum = fma(cell, cell, sum);
    };
    const Index end = std::min(cols, j + run_length);
    while (j + chains <= end) {
      COVARY_UNROLL
      for (Index k = 0; k < chains; ++k) add(sums[k]);
    }
    while (j < end) add(sums[0]);
    total = total + ((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
  return total;
}

/// The cycles that `count` multiply-adds take in `panel_product`.
template <class T>
constexpr double product_cycles(double count) {
  return count / (2 * simd::lanes<T>);
}

/// Calls `function.template operator()<T>()` with the type that `precision` names.
template <class Function>
auto with_precision(Precision precision, Function&& function) {
  return precision == Precision::float32 ? function.template operator()<float>()
                                         : function.template operator()<double>();
}

}  // namespace covary
