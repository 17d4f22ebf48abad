#pragma once

#include <span>

#include "covary/moments.hpp"

namespace covary {

/// A root of the dense `scatter` of `data` about `center`, with no more rows than columns. Small
/// directions are as accurate as in an SVD of the standardised columns.
Matrix compact_root(const DataView& data, std::span<const double> center, Weights weights,
                    const Scatter& scatter);

/// The same from the scatter alone. No row of the data can be read from the result.
Matrix compact_root(const Scatter& scatter);

}  // namespace covary
