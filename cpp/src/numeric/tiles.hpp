// The only code that knows the input's type and layout. It copies a few rows at a time into a
// centred, padded tile in the cache, so kernels are written for one layout and data is read in
// place.
#pragma once

#include <cstdint>
#include <span>

#include "base/parallel.hpp"
#include "covary/matrix.hpp"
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

/// Maps a cell to (x - center) * factor, with a centre for each group of rows.
class Origin {
 public:
  /// `factors` has one entry a column, one for all columns, or none.
  explicit Origin(MatrixView<const double> centers, std::span<const double> factors = {});
  explicit Origin(std::span<const double> center, std::span<const double> factors = {})
      : Origin(MatrixView<const double>{center.data(), 1, std::ssize(center)}, factors) {}

  /// Padded with zeros. In float, the centre is the sum of `center` and `remainder`.
  template <class T>
  struct Cells {
    const T* factor;
    const T* center;
    const T* remainder;
  };
  template <class T>
  Cells<T> cells(Index group) const {
    if constexpr (std::is_same_v<T, float>) {
      const float* center = floats_.data() + (1 + 2 * group) * stride_;
      return {floats_.data(), center, center + stride_};
    } else {
      return {doubles_.data(), doubles_.data() + (1 + group) * stride_, nullptr};
    }
  }

 private:
  Index stride_;
  Vector doubles_;
  std::vector<float> floats_;
};

/// The power of two that brings `size` near 1, so that scaling rounds nothing; 1 for 0.
double unit_factor(double size);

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
