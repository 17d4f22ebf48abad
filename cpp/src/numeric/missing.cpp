#include "numeric/missing.hpp"

#include <cmath>

#include "base/checks.hpp"

namespace covary {

bool has_nan(const DataView& data) {
  for (Index row = 0; row < data.rows(); ++row) {
    for (Index col = 0; col < data.cols(); ++col) {
      if (std::isnan(data(row, col))) return true;
    }
  }
  return false;
}

void check_no_infinity(const DataView& data) {
  data.visit([&](auto cells) {
    if (cells.row_stride == 1) cells = cells.transposed();
    parallel_blocks(cells.rows, ceil_div(4096, cells.cols), 0.3 * cells.cols, [&](Range rows) {
      int found = 0;
      for (Index i = rows.first; i < rows.end(); ++i) {
        for (Index j = 0; j < cells.cols; ++j) found |= std::isinf(cells(i, j));
      }
      if (found) fail_infinite(data);
    });
  });
}

void fail_empty_column(Index col) {
  fail({"column ", col, " is missing (NaN) in every row; drop it"});
}

void fail_infinite(const DataView& data) {
  for (Index row = 0; row < data.rows(); ++row) {
    for (Index col = 0; col < data.cols(); ++col) {
      if (std::isinf(data(row, col))) {
        fail(
            {"X contains infinity at row ", row, ", column ", col, "; use NaN for a missing cell"});
      }
    }
  }
  fail_overflow(data);
}

}  // namespace covary
