#pragma once

#include <tuple>

#include "base/machine.hpp"
#include "numeric/dense.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// Bounds leave scattered rows to revisit, which are slow to gather from column-major data.
class RowMajorCopy {
 public:
  /// Returns the copy, which is in the data's own type.
  DataView take(const DataView& data) {
    return with_precision(data.precision(), [&]<class T>() -> DataView {
      const Index cols = data.cols();
      RowCells<T>& copy = std::get<RowCells<T>>(cells_);
      copy.resize(data.rows(), simd::padded<T>(cols));
      detail::expect_to_fill(copy.data(), copy.size() * sizeof(T));
      const Origin zero{Vector(cols)};
      parallel_blocks(data.rows(), 32, cols, [&](Range block) {
        load_rows<T>(data, block, {0, cols}, zero, {&copy(block.first, 0), copy.cols()});
      });
      return view(copy.leftCols(cols));
    });
  }

 private:
  std::tuple<RowCells<float>, RowCells<double>> cells_;
};

}  // namespace covary
