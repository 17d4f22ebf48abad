#include "numeric/distance/kernel.hpp"

#include <cmath>

#include "numeric/tiles.hpp"

namespace covary {
namespace {

using simd::lanes;
using simd::Pack;
constexpr Index width = Panels<double>::width;

/// Adds one column's term. The last three sums are ratios, with `below` the denominator.
template <Sum sum, class T>
COVARY_INLINE void add_term(Pack<T> a, Pack<T> b, Pack<T>& above, Pack<T>& below) {
  const Pack<T> gap = b - a, one = T{1};
  if constexpr (sum == Sum::squares) {
    above = fma(gap, gap, above);
  } else if constexpr (sum == Sum::largest) {
    above = max(above, abs(gap));
  } else if constexpr (sum == Sum::mismatches) {
    above = above + ((Pack<T>(T{0}) < abs(gap)) & one);
  } else if constexpr (sum == Sum::gower) {
    const Pack<T> present = max(a, b) < Pack<T>(missing_cell);
    above = above + (present & min(abs(gap), one));
    below = below + (present & one);
  } else {
    above = above + abs(gap);
    if constexpr (sum == Sum::jaccard) below = below + max(a, b);
    if constexpr (sum == Sum::bray_curtis) below = below + abs(a + b);
  }
}

template <Sum sum, int Rows, int Packs, class T>
void tile(const T* rows, Index stride, Index cols, const T* panel, Padded<T> out, bool continues,
          Index ahead) {
  Pack<T> above[Rows * Packs], below[Rows * Packs];
  COVARY_UNROLL
  for (int i = 0; i < Rows * Packs; ++i) {
    below[i] = T{0};
    above[i] = continues ? Pack<T>::load(out.row(i / Packs) + i % Packs * lanes<T>) : T{0};
  }
  for (Index col = 0; col < cols; ++col, panel += width) {
    if constexpr (Rows > 1 && sum == Sum::squares) simd::prefetch(panel, ahead);
    Pack<T> theirs[Packs];
    COVARY_UNROLL
    for (int j = 0; j < Packs; ++j) theirs[j] = Pack<T>::load(panel + j * lanes<T>);
    COVARY_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Pack<T> own = rows[i * stride + col];
      COVARY_UNROLL
      for (int j = 0; j < Packs; ++j) {
        add_term<sum>(own, theirs[j], above[i * Packs + j], below[i * Packs + j]);
      }
    }
  }
  COVARY_UNROLL
  for (int i = 0; i < Rows * Packs; ++i) {
    // Two rows of zeros are alike. Gower's rows with no column in common get NaN.
    if constexpr (sum == Sum::gower) above[i] = above[i] / below[i];
    if constexpr (sum == Sum::jaccard || sum == Sum::bray_curtis) {
      above[i] = (Pack<T>(T{0}) < above[i]) & (above[i] / below[i]);
    }
    above[i].store(out.row(i / Packs) + i % Packs * lanes<T>);
  }
}

template <Sum sum, class T>
void measure_panel(MatrixView<const T> rows, const T* panel, Padded<T> out) {
  constexpr int packs = std::min<int>(width / lanes<T>, simd::registers / 8);
  constexpr int group = simd::registers / packs / (sum >= Sum::jaccard ? 4 : 2);
  // A run of the panel's columns stays in the L1 cache. A ratio's two sums cannot be resumed.
  constexpr Index run_bytes = 16 << 10;
  const Index run =
      sum >= Sum::jaccard || rows.rows <= group ? rows.cols : run_bytes / (width * sizeof(T));
  for_each_block({0, rows.cols}, run, [&](Range cols) {
    constexpr Index line = 64 / sizeof(T);
    Index tiles = 0;
    const auto measure_rows = [&]<int Rows>(Index row) {
      // A single row takes more packs, or it would wait on its own sums.
      constexpr int across = Rows > 1 ? packs : std::min<int>(width / lanes<T>, packs * group);
      for (Index lane = 0; lane < width; lane += across * lanes<T>) {
        // The first tiles each ask for one line of every column in the next run.
        const Index ahead = cols.count * width + tiles++ * line % width;
        tile<sum, Rows, across>(&rows(row, cols.first), rows.row_stride, cols.count,
                                panel + cols.first * width + lane, out.at(row, lane),
                                cols.first > 0, ahead);
      }
    };
    Index row = 0;
    if constexpr (simd::registers == 16 && sum == Sum::squares) {
      constexpr int tall = 6;  // Fills all the registers, so only for the simplest term.
      for (; row + 2 * tall <= rows.rows; row += 2 * tall) {
        measure_rows.template operator()<tall>(row);
        measure_rows.template operator()<tall>(row + tall);
      }
    }
    for (; row + group <= rows.rows; row += group) measure_rows.template operator()<group>(row);
    for (; row < rows.rows; ++row) measure_rows.template operator()<1>(row);
  });
}

/// Turns the largest differences in `out` into Minkowski's distances. The powers are of ratios to
/// those, so none overflows, and only negligible ones vanish.
void add_powers(MatrixView<const double> rows, const double* panel, double power,
                Padded<double> out) {
  using P = Pack<double>;
  const int whole = power <= 8 && power == std::floor(power) ? static_cast<int>(power) : 0;
  for (Index row = 0; row < rows.rows; ++row) {
    for (Index lane = 0; lane < width; lane += lanes<double>) {
      const P largest = P::load(out.row(row) + lane), inverse = P(1.0) / max(largest, P(1e-300));
      P total = 0.0;
      for (Index col = 0; col < rows.cols; ++col) {
        const P ratio =
            max(abs(P::load(panel + col * width + lane) - rows(row, col)) * inverse, P(1e-30));
        P term = whole ? ratio : exp(max(log(ratio) * power, P(-100.0)));
        for (int i = 1; i < whole; ++i) term = term * ratio;
        total = total + term;
      }
      (largest * exp(log(max(total, P(1.0))) * (1 / power))).store(out.row(row) + lane);
    }
  }
}

}  // namespace

template <class T>
Panels<T>::Panels(MatrixView<const T> rows, std::span<const std::int32_t> order)
    : count_(ceil_div(rows.rows, width)), cols_(rows.cols), cells_(count_ * width * cols_) {
  if (cells_.empty()) return;
  const Origin zero{Vector(cols_)};
  parallel_blocks(count_, 1, 1.0 * width * cols_, [&](Range panels) {
    Index listed[width];
    for (Index lane = 0; lane < width; ++lane) {
      const Index place = std::min(panels.first * width + lane, rows.rows - 1);
      listed[lane] = order.empty() ? place : order[place];
    }
    load_lanes<T>(rows, {listed, width}, {0, cols_}, zero,
                  {&cells_[panels.first * cols_ * width], width});
  });
}

template <class T>
void Panels<T>::measure(const Measure& measure, MatrixView<const T> rows, Index panel,
                        Padded<T> out) const {
  const T* const cells = this->cells(panel);
  if (measure.sum == Sum::squares) return measure_panel<Sum::squares>(rows, cells, out);
  if constexpr (std::is_same_v<T, double>) {
    switch (measure.sum) {
      case Sum::sizes:
        return measure_panel<Sum::sizes>(rows, cells, out);
      case Sum::mismatches:
        return measure_panel<Sum::mismatches>(rows, cells, out);
      case Sum::jaccard:
        return measure_panel<Sum::jaccard>(rows, cells, out);
      case Sum::bray_curtis:
        return measure_panel<Sum::bray_curtis>(rows, cells, out);
      case Sum::gower:
        return measure_panel<Sum::gower>(rows, cells, out);
      default:
        measure_panel<Sum::largest>(rows, cells, out);
        if (measure.sum == Sum::powers) add_powers(rows, cells, measure.power, out);
    }
  }
}

template class Panels<float>;
template class Panels<double>;

}  // namespace covary
