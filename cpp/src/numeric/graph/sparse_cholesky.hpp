#pragma once

#include <optional>

#include "numeric/graph/graph.hpp"

namespace covary {

/// P A P' = U'U for a sparse positive definite A, by the multifrontal method (Duff and Reid 1983),
/// in Eigen's approximate minimum degree order. Nearly all of the work is dense products.
class SparseCholesky {
 public:
  /// Analyses the pattern. `matrix` lists each row in full, with the values as its distances.
  explicit SparseCholesky(const Neighbors& matrix);

  /// Of the matrix plus `shift` times I. Returns whether that was positive definite.
  bool factorize(double shift);
  /// rows A^-1
  RowMatrix solve(const RowMatrix& rows) const;

 private:
  /// Consecutive columns that are eliminated together.
  struct Front {
    Range pivots;
    Places others;  ///< The later columns that they touch, in order.
    Places children;
    RowMatrix inverse;  ///< Of U's square for the pivots.
    RowMatrix beside;   ///< U for the pivots and the others.
    RowMatrix update;   ///< Its upper triangle is what they leave for the parent to add.
  };

  void find_fronts(const Places& parents);
  bool eliminate(Front& front, double shift, Places& places);

  Places order_;
  Neighbors matrix_;
  std::vector<Front> fronts_;  ///< Each subtree is a run, which ends with its root.
};

}  // namespace covary
