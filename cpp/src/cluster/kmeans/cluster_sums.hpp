#pragma once

#include <cstdint>

#include "numeric/dense.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// For each cluster, the weighted sum and sum of squares of its rows about a fixed anchor, in
/// double. Sums about the same anchors merge by adding.
class ClusterSums {
 public:
  ClusterSums() = default;
  ClusterSums(Index clusters, Index cols);

  /// Adds each row to the cluster that `labels` gives at its position. Ignores rows of no weight.
  void add(const DataView& data, Weights weights, RowSet rows, const std::int32_t* labels,
           const Origin& anchors);
  /// Adds rows known only by their totals: their mean lies `offset` from the anchor.
  void add(Index cluster, double weight, const RowVector& offset, double squares_about_mean);
  /// Adds `sign` times one cluster of `other`.
  void merge(Index cluster, const ClusterSums& other, double sign = 1) {
    cells_.row(cluster) += sign * other.cells_.row(cluster);
  }
  void clear(Index cluster) { cells_.row(cluster).setZero(); }

  auto sum(Index cluster) const { return cells_.row(cluster).head(cols_); }
  double squares(Index cluster) const {
    return simd::Pack<double>::load(&cells_(cluster, width_)).sum();
  }
  double weight(Index cluster) const { return cells_(cluster, width_ + pack); }
  double rows(Index cluster) const { return cells_(cluster, width_ + pack + 1); }

 private:
  static constexpr Index pack = simd::lanes<double>;

  Index cols_ = 0;
  Index width_ = 0;
  RowMatrix
      cells_;  ///< A row is the sum, a pack of partial squares, and a pack of weight and rows.
};

}  // namespace covary
