#pragma once

#include "covary/tree.hpp"

namespace covary {

/// Cost-complexity pruning of one tree, for every alpha at once. O(N log^2 N) in the nodes.
class Pruning {
 public:
  explicit Pruning(const Tree& tree);

  /// The least alpha at which a node is not split. It never rises along a path from the root.
  const Vector& alphas() const { return alphas_; }
  PruningPath path() const;
  Tree pruned(double alpha) const;

 private:
  /// Splits that are undone together.
  struct Link {
    double gain;
    Index splits;

    double alpha() const { return gain / splits; }
  };
  double risk(Index node) const;

  const Tree& tree_;
  Vector alphas_;
  std::vector<Link> links_;  ///< By rising alpha.
};

}  // namespace covary
