// Cubic B-splines on evenly spaced knots, in one coordinate or two.
#pragma once

#include <algorithm>
#include <array>

#include "numeric/dense.hpp"

namespace covary {

/// The four B-splines that are not zero in a cell, at the fraction `t` of it, or their derivatives.
template <int order = 0>
COVARY_INLINE std::array<double, 4> cubic_basis(double t) {
  const double s = 1 - t;
  constexpr double sixth = 1.0 / 6, peak = 2.0 / 3;
  if constexpr (order == 0) {
    return {s * s * s * sixth, peak + t * t * (t / 2 - 1), peak + s * s * (s / 2 - 1),
            t * t * t * sixth};
  } else if constexpr (order == 1) {
    return {-s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2};
  } else {
    return {s, 3 * t - 2, 3 * s - 2, t};
  }
}

struct Axis {
  Index cells = 0;  ///< 0 for the second axis of a curve.
  double low = 0;
  double length = 1;
  bool closed = false;

  /// The coefficients along it.
  Index size() const { return cells == 0 ? 1 : closed ? cells : cells + 3; }
  /// Where coefficient `index` is kept. A ring is folded flat, so that neighbours stay near.
  Index slot(Index index) const {
    if (!closed) return index;
    index %= cells;
    return 2 * index < cells ? 2 * index : 2 * (cells - index) - 1;
  }
  /// A coordinate in cells from the low end, and not past either end.
  double place(double coordinate) const {
    return std::clamp((coordinate - low) * (cells / length), 0.0, static_cast<double>(cells));
  }
  Index cell_of(double place) const { return std::min(static_cast<Index>(place), cells - 1); }
};

struct Spline {
  std::array<Axis, 2> axes;
  RowMatrix coefficients = {};  ///< A row for each `slot`, padded to whole packs.

  int dimensions() const { return axes[1].cells > 0 ? 2 : 1; }
  Index size() const { return axes[0].size() * axes[1].size(); }
  Index slot(Index i, Index j = 0) const { return axes[0].slot(i) * axes[1].size() + j; }

  /// Writes the padded value at the given places.
  void evaluate(double first, double second, double* out) const {
    const Index i = axes[0].cell_of(first), j = dimensions() == 2 ? axes[1].cell_of(second) : 0;
    const auto a = cubic_basis(first - i);
    const auto b = dimensions() == 2 ? cubic_basis(second - j) : std::array<double, 4>{1};
    const Index rows[] = {slot(i, j), slot(i + 1, j), slot(i + 2, j), slot(i + 3, j)};
    using Pack = simd::Pack<double>;
    for (Index col = 0; col < coefficients.cols(); col += simd::lanes<double>) {
      Pack sum = 0.0;
      for (Index n = 0; n < (dimensions() == 2 ? 4 : 1); ++n) {
        for (Index m = 0; m < 4; ++m) {
          sum = fma(Pack(a[m] * b[n]), Pack::load(&coefficients(rows[m] + n, col)), sum);
        }
      }
      sum.store(out + col);
    }
  }
};

}  // namespace covary
