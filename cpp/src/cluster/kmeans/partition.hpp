#pragma once

#include <optional>
#include <vector>

#include "cluster/kmeans/cluster_sums.hpp"
#include "covary/kmeans.hpp"

namespace covary {

/// The rows to cluster.
struct Problem {
  DataView data;
  Weights weights;
  const KMeans* earlier = nullptr;  ///< Rows of earlier chunks, which stay in their clusters.
};

/// The rows' labels, with the sums of each cluster. Only rows that move are read again, and the
/// sums are rebuilt whenever such updates would have cancelled digits. Squares are of distances
/// times `factor`. Each chunk of rows may be changed by its own thread.
class Partition {
 public:
  /// Borrows the problem.
  Partition(const Problem& problem, Index clusters, Index chunks);

  /// Empties every cluster, and anchors its sums at its row of `anchors`.
  void reset(const RowMatrix& anchors, double factor);
  Index chunks() const { return std::ssize(chunks_); }
  Range chunk_rows(Index chunk) const;
  std::int32_t* labels() { return labels_.data(); }

  /// Counts `rows` in the clusters that `labels()` gives them.
  void join(Index chunk, Range rows);
  /// Moves rows to the clusters `targets`. Returns how many had any weight.
  Index move(Index chunk, RowSet rows, const std::int32_t* targets);
  /// Brings the totals below up to date.
  void gather();

  const RowVector& weights() const { return weights_; }
  bool has_empty() const { return (weights_.array() == 0).any(); }
  /// Of an empty cluster, its anchor.
  const RowMatrix& means() const { return means_; }
  /// Each cluster's squared distances to its row of `points`.
  RowVector squares_about(const RowMatrix& points) const;
  double within_squares() const { return squares_.sum(); }
  double total_squares() const;
  std::vector<std::int32_t> release_labels() { return std::move(labels_); }

 private:
  struct Chunk {
    ClusterSums joined;
    ClusterSums left;
    std::vector<char> changed;
  };

  void total_cluster(Index cluster);
  void total_changed_clusters();

  const Problem& problem_;
  double factor_ = 1;
  std::vector<std::int32_t> labels_;
  RowMatrix anchors_;
  std::optional<Origin> origin_;
  std::vector<Chunk> chunks_;
  ClusterSums totals_;
  RowVector weights_;
  RowMatrix means_;
  RowVector squares_;         ///< About the means.
  RowVector joined_weights_;  ///< Of all that ever joined: the size of what may have cancelled.
  RowVector joined_squares_;
};

}  // namespace covary
