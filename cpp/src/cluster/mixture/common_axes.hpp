#pragma once

#include "numeric/gaussian/gaussians.hpp"

namespace covary {

/// Turns one set of axes for several covariances, a plane at a time (Flury and Gautschi 1986). Each
/// covariance has a SIMD lane.
class CommonAxes {
 public:
  /// `axes` are orthonormal rows, which are turned in place.
  CommonAxes(const Gaussians& groups, RowMatrix& axes);

  /// Groups x axes.
  RowMatrix variances() const;
  /// Lowers the sum of `costs` times those variances as far as a rotation of each plane can.
  /// Returns the sine of the largest angle.
  double sweep(const RowMatrix& costs);

 private:
  double* entry(Index i, Index j) { return &cells_(i * size_ + j, 0); }

  RowMatrix& axes_;
  Index size_;
  Index count_;
  RowMatrix cells_;  ///< A row for each entry of the turned covariances.
};

}  // namespace covary
