// What methods that take NaN as a missing cell share.
#pragma once

#include "covary/error.hpp"
#include "numeric/dense.hpp"

namespace covary {

bool has_nan(const DataView& data);

/// Whether any of `count` cells, in whole packs, is infinite.
template <class T>
bool has_infinity(const T* cells, Index count) {
  using Pack = simd::Pack<T>;
  Pack found = T{0};
  for (Index i = 0; i < count; i += simd::lanes<T>) {
    found = found | (Pack(std::numeric_limits<T>::max()) < abs(Pack::load(cells + i)));
  }
  return found.sum() != 0;
}

void check_no_infinity(const DataView& data);
[[noreturn]] void fail_empty_column(Index col);

/// `fail_not_finite` for a method that takes NaN.
[[noreturn]] void fail_infinite(const DataView& data);

/// `complete()`, or `incomplete()` if a cell is NaN. The first notices NaN for free, where a search
/// beforehand would cost every fit a pass over the data.
template <class Complete, class Incomplete>
auto by_completeness(const DataView& data, Complete&& complete, Incomplete&& incomplete) {
  try {
    return complete();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::value || !has_nan(data)) throw;
  }
  return incomplete();
}

/// A mask for `select` of the lanes that are not NaN.
COVARY_INLINE simd::Pack<double> is_observed(simd::Pack<double> cells) {
  return (cells < 1.0) | (simd::Pack<double>(-1.0) < cells);
}

}  // namespace covary
