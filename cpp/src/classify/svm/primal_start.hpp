#pragma once

#include "classify/svm/dual.hpp"

namespace covary {

/// Whether Newton's method can solve the linear kernel's problem of so many rows, and cheaply.
inline bool suits_primal(Index rows, Index cols) {
  return rows >= 64 && cols <= std::min<Index>(rows / 2, 1000);
}

/// Moves `dual`, of the linear kernel about `center`, near its solution. SMO crawls where the
/// columns are few or unevenly scaled, and Newton's method on the primal does not.
void start_from_primal(Dual& dual, const DataView& data, const Vector& center);

}  // namespace covary
