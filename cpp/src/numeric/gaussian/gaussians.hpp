#pragma once

#include <optional>
#include <vector>

#include "numeric/dense.hpp"

namespace covary {

/// The components of a mixture, or the plain moments of groups of rows.
struct Gaussians {
  RowVector weights;  ///< In observations.
  RowMatrix means;
  RowMatrix covariances;  ///< One under the other, each a matrix or only a row of variances.

  Index count() const { return means.rows(); }
  Index cols() const { return means.cols(); }
  Index side() const { return covariances.rows() / count(); }
  bool is_diagonal() const { return side() == 1; }
  auto covariance(Index k) { return covariances.middleRows(k * side(), side()); }
  auto covariance(Index k) const { return covariances.middleRows(k * side(), side()); }
  Eigen::InnerStride<> variance_stride() const { return is_diagonal() ? 1 : cols() + 1; }
  auto variances(Index k) {
    return RowVector::Map(&covariances(k * side(), 0), cols(), variance_stride());
  }
  auto variances(Index k) const {
    return RowVector::Map(&covariances(k * side(), 0), cols(), variance_stride());
  }

  /// The weighted mean of the covariances.
  RowMatrix pooled() const;
  RowVector pooled_variances() const;
  /// With the variances alone.
  Gaussians diagonal() const;
  Gaussians chosen(const std::vector<Index>& components) const;
  /// Those of `other` follow.
  Gaussians with(const Gaussians& other) const;
  /// Makes `kept` the moments of both groups, and leaves `other` as it is.
  void absorb(Index kept, Index other);
  /// Cuts a group in halves across `direction`. The second half comes last.
  Gaussians split(Index k, const RowVector& direction) const;
};

/// Upper triangular R with R R' the inverse of a covariance, or for a row of variances the inverse
/// deviations. Nothing if it is not positive definite. A column that the earlier ones all but
/// determine is then marked in `dependent`, if that is given.
std::optional<RowMatrix> inverse_root(const Eigen::Ref<const RowMatrix>& covariance,
                                      bool* dependent = nullptr);

/// Of the covariance that has this inverse root.
double log_determinant(const Eigen::Ref<const RowMatrix>& root);

/// The inverse of that covariance, in its layout.
RowMatrix inverse_from(const Eigen::Ref<const RowMatrix>& root);

/// For all the components, one under the other. Nothing if any is not positive definite.
std::optional<RowMatrix> inverse_roots(const Gaussians& gaussians);

}  // namespace covary
