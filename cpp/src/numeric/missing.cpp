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
