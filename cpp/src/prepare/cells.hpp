#pragma once

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/missing.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// Calls `visit(rows, tile)`, in parallel, with a lane for each row moved by `origin`. Throws if a
/// cell is or becomes infinite.
template <class Visit>
void for_each_lane_tile(const DataView& data, const Origin& origin, Index outputs, Visit visit) {
  with_precision(data.precision(), [&]<class T>() {
    const Index height = data.cols() + outputs;
    parallel_blocks(data.rows(), lanes_per_tile<T>(height), height, [&](Range rows) {
      const Index stride = simd::padded<T>(rows.count);
      const Scratch<T> cells(data.cols() * stride);
      load_lanes<T>(data, rows, {0, data.cols()}, origin, {cells.data(), stride});
      if (has_infinity(cells.data(), data.cols() * stride)) fail_infinite(data);
      visit(rows, Padded<T>{cells.data(), stride});
    });
  });
}

}  // namespace covary
