#pragma once

#include <vector>

#include "cluster/kmeans/partition.hpp"
#include "cluster/kmeans/row_major_copy.hpp"
#include "covary/kmeans.hpp"
#include "numeric/nearest.hpp"

namespace covary {

/// Rows beyond all that a seeding saw should hold at most this much of one cluster's inertia.
inline constexpr double most_unseen = 0.25;
inline constexpr double inertia_tie = 1e-12;  ///< One partition, found twice, differs by rounding.

void check_kmeans_options(const KMeansOptions& options, Index cols);
void check_enough_rows(Index usable_rows, Index clusters, bool has_zero_weights);

/// What came of moving the centres to the means, and the rows to the nearest centres.
struct LloydStep {
  double shift;  ///< The sum of the centres' squared shifts.
  bool has_moved;
  bool is_repaired;
  bool has_empty;  ///< Beyond repair.
  double inertia;
};

/// Steps until no row moves, or the shift is small.
Convergence iterate_lloyd(const KMeansOptions& options, double small_shift,
                          FunctionRef<LloydStep()> step);

/// Lloyd's iteration, skipping the rows that cannot change cluster. A row's second nearest centre
/// is some gap farther than its nearest, and stays so until the centres have drifted by that much
/// (Hamerly 2010). Drift is summed for each cluster, so a skipped row costs one comparison.
class Lloyd {
 public:
  Lloyd(const Problem& problem, Index clusters);
  Lloyd(const Lloyd&) = delete;

  /// Assigns every row to its nearest centre. Returns the share of the inertia that is due to rows
  /// farther than `reach` from theirs. A `factor` of 0 is the one that suits the centres.
  double start(const RowMatrix& centers, double reach, double factor = 0);
  const Partition& partition() const { return partition_; }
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
  void copy_rows_if_it_pays();
  Index fill_empty_clusters();
  void share_out_duplicates();

  Problem problem_;
  RowMajorCopy copy_;
  double gathering_ = 0;  ///< What reading column-major rows out of order has cost, in passes.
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
