// Products of long rows with a few vectors. Transposing such rows would cost as much as multiplying
// them, so here the SIMD lanes run along each row, and are added up at its end.
#pragma once

#include "numeric/tiles.hpp"

namespace covary {

/// Whether that beats a lane for each row: adding up lanes takes a transposition for each vector.
template <class T>
constexpr bool are_long_rows(Index cols, Index vectors) {
  constexpr Index most_vectors = 12;
  return vectors > 0 && vectors <= most_vectors &&
         cols >= 4 * simd::lanes<T> * std::max<Index>(vectors, 4);
}

/// out(j, i) is the product of vector j with rows[i], centred, which has the same bits in any batch
/// and layout. A term is rounded at most a pack's lanes more often than in `product_in_runs`.
/// Spare lanes repeat the last row.
template <class T>
void long_row_products(const DataView& data, RowSet rows, const Origin& origin,
                       MatrixView<const T> vectors, Padded<T> out);

/// The same, with their squared lengths in one more row of `out`.
void long_row_products_and_squares(const DataView& data, RowSet rows, const Origin& origin,
                                   MatrixView<const float> vectors, Padded<float> out);

}  // namespace covary
