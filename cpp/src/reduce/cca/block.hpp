#pragma once

#include <optional>

#include "base/parallel.hpp"
#include "covary/moments.hpp"
#include "numeric/dense.hpp"

namespace covary {

/// One block's part of the joint moments.
class Block {
 public:
  Block(const Moments& moments, Range cols, double ridge, bool scale);

  /// Rows of coefficients that span the block, and are orthonormal under its scatter plus the
  /// ridge. A dense scatter gives nothing if it is too ill-conditioned to trust; `data`, the rows
  /// behind it, tell whether a direction that it has lost was empty.
  std::optional<RowMatrix> whitening(const DataView& data, Weights weights) const;

  /// `vectors` of this block's coefficients, times its scatter with `other`.
  RowMatrix times_scatter(const RowMatrix& vectors, const Block& other) const;

  const RowVector& mean() const { return mean_; }
  const RowVector& squares() const { return squares_; }
  double ridge() const { return ridge_; }

 private:
  std::optional<RowMatrix> whiten_dense(const DataView& data, Weights weights) const;
  RowMatrix whiten_root() const;
  RowMatrix with_ridge(const RowVector& values, const RowMatrix& vectors, Index rank) const;
  bool is_rounding(double square, const Eigen::Ref<const RowVector>& direction) const;

  const Moments& moments_;
  Range cols_;
  double ridge_;
  RowVector mean_;
  RowVector squares_;
  RowVector factors_;      ///< To columns of unit length.
  RowVector ridge_units_;  ///< To the columns to which the ridge is added.
};

}  // namespace covary
