// Distances between rows, and exact nearest neighbours.
#pragma once

#include <cstdint>
#include <string>

#include "covary/matrix.hpp"

namespace covary {

struct Metric {
  /// "euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "cosine", "correlation",
  /// "mahalanobis", "hamming", "jaccard", "braycurtis" or "gower", the only one that takes NaN.
  ///
  /// Or "precomputed". A fit then takes a square matrix of dissimilarities, or its upper triangle
  /// as one row; and a model scores new objects from their dissimilarities to the training objects.
  std::string name = "euclidean";
  double p = 2;                    ///< Minkowski's power, at least 1.
  Matrix inverse_covariance = {};  ///< For Mahalanobis; by default that of the reference rows.
  std::vector<std::int32_t> categorical = {};  ///< For Gower: the columns that hold whole codes.
};

/// A metric, with what it has learnt from the reference rows. A row is prepared as
/// (row - center) * factors * whitening, of which any may be empty.
struct Space {
  std::string metric;
  double p = 2;
  Index cols = 0;
  Vector center;
  Vector factors;
  Matrix whitening;
  double unit = 1;  ///< Of lengths between prepared rows.

  bool is_precomputed() const { return metric == "precomputed"; }

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("metric", self.metric);
    visit("p", self.p);
    visit("cols", self.cols);
    visit("center", self.center);
    visit("factors", self.factors);
    visit("whitening", self.whitening);
    visit("unit", self.unit);
  }
};

/// The training objects, as far as a model keeps them.
struct Objects {
  Space space;
  Index count = 0;
  Matrix rows;   ///< Prepared. A missing cell is 1e300.
  Matrix pairs;  ///< If precomputed: the upper triangle as a row, with -1 for a missing pair; or
                 ///< empty.

  bool is_kept() const { return rows.rows() == count || !pairs.empty(); }
  /// Count x count. Throws unless `is_kept()`.
  Matrix dissimilarities() const;
  void validate() const;
  /// Throws unless new objects can be compared with these, which are the `chosen` of the training
  /// objects, or all of them.
  void validate_use(const std::vector<std::int32_t>& chosen) const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("space", self.space);
    visit("count", self.count);
    visit("rows", self.rows);
    visit("pairs", self.pairs);
  }
};

/// Each distance is summed from the differences themselves, so near pairs keep their digits. What a
/// metric learns, it learns from `reference`. O(n m p).
void pairwise_distances(const DataView& rows, const DataView& reference, const OutputView& out,
                        const Metric& metric = {});
/// Among the rows themselves, in half the time. `out` is n x n, or one row for the upper triangle.
void pairwise_distances(const DataView& rows, const OutputView& out, const Metric& metric = {});

/// Row i has the entries from `starts[i]` to `starts[i + 1]`: nearest first, and of equals the
/// earliest.
struct Neighbors {
  std::vector<Index> starts;
  std::vector<std::int32_t> indices;
  Vector distances;
};

/// Each row's `count` nearest among `reference`. A k-d tree finds them if a few trial searches show
/// that it pays, and blocks of distances otherwise.
Neighbors nearest_neighbors(const DataView& rows, const DataView& reference, Index count,
                            const Metric& metric = {});
/// Among the other rows.
Neighbors nearest_neighbors(const DataView& rows, Index count, const Metric& metric = {});

}  // namespace covary
