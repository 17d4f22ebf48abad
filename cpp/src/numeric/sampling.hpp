#pragma once

#include <vector>

#include "covary/matrix.hpp"

namespace covary {

/// A few rows that stand for all, for finding a start.
struct Sample {
  std::vector<Index> rows;
  Vector weights;  ///< Positive, and with the same total as all the rows have.
};

/// A copy of the listed rows, in double.
Matrix gather_rows(const DataView& data, const std::vector<Index>& rows);

/// Every row of positive weight if there are at most `most`. Otherwise one from each of `most`
/// stretches of equal weight, the same for one `seed`.
Sample representative_rows(Index rows, Weights weights, Index most, std::uint64_t seed = 0);

/// Where some rows' weight begins and ends, within that of a longer list.
struct Stretch {
  double first, end, total;
};

/// Their part of the longer list's `representative_rows`, if that has more than `most`.
Sample rows_within(Stretch own, Index rows, Weights weights, Index most, std::uint64_t seed);

}  // namespace covary
