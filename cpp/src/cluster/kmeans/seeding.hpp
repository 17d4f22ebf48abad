// Starting centres. Past a few dozen rows a cluster, more rows do not improve k-means++, so large
// data is seeded from a sample, which stays in the cache. The caller then checks that the sample
// missed nothing, and otherwise seeds again from one that favours the rows far from those centres.
#pragma once

#include "base/random.hpp"
#include "cluster/kmeans/partition.hpp"

namespace covary {

struct Seeds {
  RowMatrix centers;
  /// The farthest that a sampled row is from its centre; infinite if there is nothing to check.
  double reach;
};

Seeds draw_seeds(const Problem& problem, Index clusters, KMeansSeeding seeding, Random& random);

/// Greedy k-means++ on an importance sample (Bachem, Lucic and Krause 2017): half of it drawn by
/// weight, and half by squared distance from `centers`.
RowMatrix redraw_seeds(const Problem& problem, const RowMatrix& centers, Random& random);

}  // namespace covary
