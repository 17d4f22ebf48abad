// Judging a clustering.
#pragma once

#include <cstdint>
#include <vector>

#include "covary/distances.hpp"
#include "covary/labels.hpp"

namespace covary {

/// For each object, (b - a) / max(a, b), where a is its mean dissimilarity to the rest of its
/// cluster and b the least of those to another (Rousseeuw 1987); 0 if it is alone. O(n^2 p) time,
/// with no n x n matrix.
Vector silhouettes(const DataView& data, const LabelView& labels, const Metric& metric = {});

/// The share of pairs on which two partitions agree, scaled so that chance gives 0 and the same
/// partition 1 (Hubert and Arabie 1985).
double adjusted_rand_index(const LabelView& first, const LabelView& second);

struct GapOptions {
  std::vector<Index> counts = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};  ///< Of clusters, rising.
  Index n_references = 50;
  Index n_init = 3;  ///< For each k-means fit.
  std::uint64_t seed = 0;
};

/// Each vector has an entry for each count.
struct GapStatistic {
  Index n_clusters;  ///< The first count whose gap is within a standard error of the next one's.
  Vector gap;
  Vector standard_error;
  Vector log_inertia;
};

/// How far the logarithm of k-means' inertia lies below that of uniform rows in the box of the
/// principal components (Tibshirani, Walther and Hastie 2001).
GapStatistic gap_statistic(const DataView& data, const GapOptions& options = {});

}  // namespace covary
