// The moments of two blocks of columns, side by side.
#pragma once

#include "covary/moments.hpp"

namespace covary {

/// One pass. The scatter is dense unless there are fewer rows than columns.
Moments joint_moments(const DataView& x, const DataView& y, Weights weights);

/// Adds the rows to `moments` as a root, which keeps small directions accurate.
void add_joint_rows(Moments& moments, const DataView& x, const DataView& y, Weights weights);

}  // namespace covary
