#pragma once

#include <cstdint>
#include <vector>

#include "covary/labels.hpp"
#include "covary/matrix.hpp"

namespace covary {

struct Outliers {
  std::vector<std::int32_t> rows;  ///< The farthest first.
  Matrix centers;                  ///< Each cluster's medians.
};

/// The rows that are far from their cluster, by Mahalanobis distance. Normal rows yield any about
/// once in 500 tables. With under 10 rows a column it is Euclidean distance, so standardise them.
Outliers find_outliers(const DataView& data, const LabelView& clusters = {},
                       std::uint64_t seed = 0);

}  // namespace covary
