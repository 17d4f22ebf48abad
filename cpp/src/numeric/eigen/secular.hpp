#pragma once

#include "numeric/dense.hpp"

namespace covary {

/// The eigenproblem of diag(poles) + z'z, for strictly rising poles and no zero in z.
class RankOneUpdate {
 public:
  RankOneUpdate(const RowVector& poles, const RowVector& z);

  /// Eigenvalue `index`, in rising order.
  double value(Index index) const { return anchors_[index] + offsets_[index]; }
  /// Its unit vector, orthogonal to the others to rounding however close the poles are.
  void vector(Index index, Eigen::Ref<RowVector> out) const;

 private:
  void solve(Index index);

  RowVector poles_;
  RowVector squares_;
  /// A root is kept as an offset from its nearest pole, so its distance to each pole is accurate.
  RowVector anchors_;
  RowVector offsets_;
  RowVector exact_z_;  ///< The z whose eigenvalues are exactly the computed ones (Loewner).
};

}  // namespace covary
