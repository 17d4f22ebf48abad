#pragma once

#include "covary/moments.hpp"

namespace covary {

/// A root with no more rows than columns, from which no row of the data can be read.
Matrix compact_root(const Scatter& scatter);

/// Leaves a dense scatter, or a compact root if that is smaller.
void compact(Scatter& scatter);

/// Merges moments whose scatter is a compact root, and leaves a compact root. Roots lose no
/// accuracy in this.
void merge_as_root(Moments& moments, const Moments& added);
/// The same for rows, whose small directions stay as accurate as in an SVD of standardised columns.
void add_rows_as_root(Moments& moments, const DataView& data, Weights weights);

}  // namespace covary
