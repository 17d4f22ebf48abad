#pragma once

#include <memory>

#include "numeric/distance/table.hpp"

namespace covary {

/// Distances that are sums of squares, from products of centred rows: half the arithmetic of their
/// differences. Pairs so near that a product would cancel their digits are summed directly.
///
/// Borrows the prepared rows. Gives nothing for other metrics, where a distance might overflow, and
/// where it would gain nothing: for narrow or few rows, or many near pairs. The products of cosines
/// are in `precision`.
std::unique_ptr<Table> product_table(const Space& space, const Matrix& rows,
                                     const Matrix& reference, Precision precision);

}  // namespace covary
