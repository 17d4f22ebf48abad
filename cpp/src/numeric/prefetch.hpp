// Asks for the input ahead of its use, so that memory works while a kernel computes.
#pragma once

#include "numeric/tiles.hpp"

namespace covary {

/// Data up to this size is likely in a cache already, where asking ahead only costs time.
template <class In>
bool is_cached(const MatrixView<const In>& data) {
  return data.rows * data.cols * sizeof(In) <= 16 << 20;
}

/// As many rows again as `rows`, after them, if they lie in one stretch that no near cache holds.
Upcoming rows_after(const DataView& data, RowSet rows);

/// Asks for a block in either order, a few cache lines at each step.
class BlockFetcher {
 public:
  BlockFetcher() = default;
  /// The block may overhang the data.
  BlockFetcher(const DataView& data, Range rows, Range cols, Index steps);

  void step() {
    for (Index i = 0; i < lines_per_step_ && runs_left_ > 0; ++i) {
      simd::prefetch(first_, run_start_ + offset_);
      if ((offset_ += line) < run_bytes_) continue;
      offset_ = 0;
      run_start_ += run_stride_;
      --runs_left_;
    }
  }

 private:
  static constexpr Index line = 64;

  const char* first_ = nullptr;
  Index run_bytes_ = 0;  ///< A run is a stretch of adjacent cells.
  Index run_stride_ = 0;
  Index lines_per_step_ = 0;
  Index runs_left_ = 0;
  Index run_start_ = 0;
  Index offset_ = 0;
};

}  // namespace covary
