// Hides the input's type and layout. It copies a few rows at a time into a centred, padded tile in
// the cache, so kernels are written for one layout and data is read in place.
#pragma once

#include <cstdint>
#include <span>

#include "base/parallel.hpp"
#include "covary/matrix.hpp"
#include "numeric/origin.hpp"
#include "numeric/panel.hpp"

namespace covary {

/// Consecutive rows, or listed ones.
struct RowSet {
  RowSet(Range range) : first(range.first), count(range.count) {}
  RowSet(const Index* rows, Index size) : count(size), list(rows) {}

  Index operator[](Index position) const { return list ? list[position] : first + position; }
  RowSet part(Range positions) const {
    return list ? RowSet(list + positions.first, positions.count)
                : RowSet(Range{first + positions.first, positions.count});
  }

  Index first = 0;
  Index count;
  const Index* list = nullptr;
};

/// tile(i, j) is cell (rows[i], cols.first + j), centred on `groups[i]` if given. Padding is zero
/// for finite data. T may not be narrower than the data.
template <class T>
void load_rows(const DataView& data, RowSet rows, Range cols, const Origin& origin, Padded<T> tile,
               const std::int32_t* groups = nullptr);

/// tile(j, i) is cell (rows[i], cols.first + j), centred: each row has a SIMD lane. Spare lanes
/// repeat the last row.
template <class T>
void load_lanes(const DataView& data, RowSet rows, Range cols, const Origin& origin,
                Padded<T> tile);

/// out(rows.first + i, j) = tile(j, i).
template <class T>
void store_lanes(Padded<const T> tile, Range rows, const OutputView& out);

/// Copies `source`, whatever its layout. The padding is finite if `source` is.
void pack(MatrixView<const double> source, Padded<double> tile);

/// A row length of an odd number of packs, so that a tile's rows do not share cache sets.
template <class T>
Index odd_stride(Index cols) {
  return (ceil_div(cols, simd::lanes<T>) | 1) * simd::lanes<T>;
}

inline bool is_column_major(const DataView& data) {
  return data.visit([](auto cells) { return cells.row_stride == 1; });
}

/// The rows of a lanes tile with `height` cells for each: what fits the L1 cache, but a full panel
/// while that fits the L2 cache.
template <class T>
Index lanes_per_tile(Index height) {
  constexpr Index l1_bytes = 24 << 10, l2_bytes = 512 << 10, most_panels = 8;
  const Index panel_bytes = std::max<Index>(height, 1) * panel_width<T> * Index{sizeof(T)};
  if (panel_bytes > l2_bytes) return simd::lanes<T>;
  return panel_width<T> * std::clamp<Index>(l1_bytes / panel_bytes, 1, most_panels);
}

}  // namespace covary
