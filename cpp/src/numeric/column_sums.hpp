#pragma once

#include "numeric/dense.hpp"
#include "numeric/origin.hpp"

namespace covary {

/// The rows of the result are each column's weighted sum and squares around `center`, and with
/// `skip_nan` the weight of its other cells.
template <bool skip_nan>
RowMatrix column_sums(const DataView& data, Weights weights, const Origin& center);

}  // namespace covary
