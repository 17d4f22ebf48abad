#pragma once

#include <span>

#include "numeric/distance/space.hpp"

namespace covary {

/// Rows in sets of 32, each stored column by column, so that a row has a SIMD lane.
template <class T>
class Panels {
 public:
  static constexpr Index width = 32;

  Panels() = default;
  /// Takes the rows in `order`, if given. The last panel is filled up with its last row.
  explicit Panels(MatrixView<const T> rows, std::span<const std::int32_t> order = {});

  Index count() const { return count_; }
  /// out(i, j) is the key of rows(i) and row j of the panel. In float, only for `Sum::squares`.
  void measure(const Measure& measure, MatrixView<const T> rows, Index panel, Padded<T> out) const;
  /// The panel's first column, which the others follow.
  const T* cells(Index panel) const { return &cells_[panel * cols_ * width]; }
  void replace(Index place, const T* row) {
    T* const cells = &cells_[place / width * cols_ * width + place % width];
    for (Index col = 0; col < cols_; ++col) cells[col * width] = row[col];
  }

 private:
  Index count_ = 0;
  Index cols_ = 0;
  detail::AlignedVector<T> cells_;
};

}  // namespace covary
