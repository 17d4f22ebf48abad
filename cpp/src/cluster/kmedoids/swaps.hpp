#pragma once

#include "base/random.hpp"
#include "covary/kmedoids.hpp"
#include "numeric/distance/table.hpp"

namespace covary {

/// A set of medoids that improves. One pass over the objects scores every swap with a block of
/// candidates, each in a SIMD lane; after a swap, only the objects that it touched are read again.
/// An object of no weight is never a medoid.
class MedoidSearch {
 public:
  MedoidSearch(const Table& table, Weights weights);

  void add(Index medoid);
  /// Adds medoids until there are `count`.
  void seed(Index count, MedoidSeeding seeding, Random& random);
  Convergence swap_eagerly(Index max_passes);
  Convergence swap_best(Index max_swaps);

  const Places& medoids() const { return medoids_; }
  double total() const { return total_; }

 private:
  /// An object's two nearest medoids.
  struct Standing {
    double nearest = infinity, second = infinity;
    std::int32_t cluster = 0, second_cluster = 0;

    void offer(double dissimilarity, Index index);
  };
  struct Change {
    Index object;
    Standing earlier;
  };

  RowVector row_of(Index object) const;
  bool can_join(Index object) const;
  void place(Index cluster, Index medoid, RowVector row);
  void build(Index count);
  void score(Range candidates);
  void rescore();
  template <class Visit>
  void add_in_parts(Index count, Visit&& visit);
  /// Makes the best swap with the scored candidates. Returns whether there was one that helps.
  bool swap_once();

  const Table& table_;
  Weights weights_;
  Places medoids_;
  std::vector<char> is_medoid_;
  std::vector<RowVector> rows_;  ///< Of the medoids.
  std::vector<Standing> standings_;
  std::vector<Change> changes_;  ///< Due to the latest medoid.
  double total_ = infinity;
  Range candidates_;
  /// For each candidate: in row 0 the total if it were added, and in row 1 + j what dropping medoid
  /// j would then cost.
  RowMatrix scores_;
  double scored_total_ = 0;  ///< When `scores_` were last computed afresh.
};

}  // namespace covary
