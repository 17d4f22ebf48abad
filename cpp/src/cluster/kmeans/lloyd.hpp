#pragma once

#include <vector>

#include "cluster/kmeans/partition.hpp"
#include "covary/kmeans.hpp"
#include "numeric/nearest.hpp"

namespace covary {

/// Lloyd's iteration, skipping the rows that cannot change cluster. A row's second nearest centre
/// is some gap farther than its nearest, and stays so until the centres have drifted by that much
/// (Hamerly 2010). Drift is summed for each cluster, so a skipped row costs one comparison.
class Lloyd {
 public:
  Lloyd(const Problem& problem, Index clusters);

  /// Assigns every row to its nearest centre. Returns the share of the inertia that is due to rows
  /// farther than `reach` from theirs.
  double start(const RowMatrix& centers, double reach);
  /// If `tol` or `max_iter` ends the run, the labels are those of the nearest centres, or with
  /// `end_on_means` the centres are the means of the labels.
  KMeans run(const KMeansOptions& options, bool end_on_means);
  /// Of the finished run, in a form that compares rightly even if the inertia underflows.
  double root_inertia() const { return root_inertia_; }

 private:
  struct Tally {
    Index due = 0;
    Index moved = 0;

    void operator+=(const Tally& other) { due += other.due, moved += other.moved; }
  };

  /// Returns the sum of the centres' squared shifts.
  double move_centers(const RowMatrix& targets);
  /// Returns how many rows changed cluster.
  Index reassign();
  Tally reassign_chunk(Index chunk);
  Tally revisit(Index chunk, RowSet rows);
  Index fill_empty_clusters();
  void share_out_duplicates();

  Problem problem_;
  Partition partition_;
  Index batch_;
  double factor_ = 1;  ///< Distances are kept times this, which holds them in float's range.
  RowMatrix centers_;
  std::optional<NearestCenter> nearest_;
  double share_due_ =
      1;  ///< Of the rows in the last iteration, which foretells the next one's cost.
  RowVector drift_;
  Eigen::RowVectorXf drift_bounds_;  ///< `drift_`, rounded up.
  Eigen::RowVectorXf deadlines_;  ///< The drift of its cluster at which a row is looked at again.
  double root_inertia_ = 0;
};

}  // namespace covary
