// A start is the moments of groups of rows, from which any model takes its first M step.
#pragma once

#include "base/random.hpp"
#include "cluster/mixture/problem.hpp"
#include "covary/mixture.hpp"

namespace covary {

Gaussians draw_start(const MixtureProblem& problem, Index count, MixtureStart kind, Gather gather,
                     Random& random);
/// k-means of the standardised pilot rows, which no change of units affects.
Gaussians standardized_start(const MixtureProblem& problem, Index count, Gather gather,
                             Random& random);
Gaussians start_from_labels(const MixtureProblem& problem, std::span<const std::int32_t> labels,
                            Index count, Gather gather);
Gaussians start_from_means(const MixtureProblem& problem, const RowMatrix& means, Gather gather);

/// Many small groups, to be merged into at most `most_count`. Along each principal axis, the
/// variance that they are cut from is raised to `power`: 1 leaves it, and 0 spheres the rows.
Gaussians small_groups(const MixtureProblem& problem, Index most_count, Gather gather,
                       Random& random, double power = 1);
/// Cuts group `k` along its longest axis in standard units, or with `random` along any direction.
Gaussians split_start(const MixtureProblem& problem, const Gaussians& groups, Index k,
                      Random* random = nullptr);

/// Merges the two groups whose union loses the least classification likelihood (Banfield and
/// Raftery 1993). Each group borrows a little of the pooled covariance, so none is singular.
class Agglomeration {
 public:
  Agglomeration(const MixtureProblem& problem, Gaussians groups);

  /// Merges until there are `count`, and returns those.
  Gaussians reduce_to(Index count);

 private:
  double cost(const Gaussians& groups, Index k) const;
  void price(Index first, Index second);

  Gaussians groups_;
  RowMatrix prior_;
  std::vector<Index> live_;
  RowVector costs_;
  RowMatrix losses_;
};

}  // namespace covary
