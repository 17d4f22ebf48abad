#pragma once

#include "base/random.hpp"
#include "numeric/dense.hpp"

namespace covary {

inline RowMatrix random_matrix(Index rows, Index cols, std::uint64_t seed = 1) {
  Random random(seed);
  return RowMatrix::NullaryExpr(rows, cols, [&] { return 2 * random.uniform() - 1; });
}

template <class Derived>
double largest(const Eigen::MatrixBase<Derived>& cells) {
  return cells.size() == 0 ? 0 : cells.cwiseAbs().template maxCoeff<Eigen::PropagateNaN>();
}

}  // namespace covary
