// Correlations of columns that have missing cells or are ratings. Neither need be positive
// semi-definite. A constant column has zeros, on the diagonal too.
#pragma once

#include "numeric/moments.hpp"

namespace covary {

struct PairCorrelations {
  Matrix cells;
  /// The harmonic mean of the observations behind each pair.
  double n_samples;
};

/// Pearson's correlation of each pair, over the rows that have both. O(n p^2).
PairCorrelations pairwise_correlations(const DataView& data, Weights weights,
                                       const ObservedMoments& columns);

/// The correlation of the normal variables that each pair of columns would be cut from, with the
/// thresholds taken from each column alone (Olsson 1979).
PairCorrelations polychoric_correlations(const DataView& data, Weights weights,
                                         const ObservedMoments& columns);

/// From the weight behind each pair, in the lower triangle. Throws if a pair has under 2 rows.
double harmonic_mean_count(const RowMatrix& pair_weights, const ObservedMoments& columns);

}  // namespace covary
