// Starts for a curve or surface that bends too far for the principal components to follow. They
// summarise the rows by `count` centres, and follow the links between neighbouring centres. No
// random numbers are drawn, and the order of the rows does not matter.
#pragma once

#include "numeric/dense.hpp"

namespace covary {

/// The centres along the path, in their minimum spanning tree, that passes the most rows.
RowMatrix backbone(const Matrix& rows, Weights weights, Index count);

/// Two coordinates for each row, as two rows: those of its centre, in a flat map of the shortest
/// paths between the centres.
RowMatrix unrolled(const Matrix& rows, Weights weights, Index count);

}  // namespace covary
