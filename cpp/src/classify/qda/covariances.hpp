#pragma once

#include "covary/qda.hpp"
#include "numeric/gaussian/gaussians.hpp"

namespace covary {

/// Makes the classes' regularised covariances from a model's sums. Each is a multiple of the
/// class's scatter, plus one of the pooled scatter, plus a diagonal.
class ClassCovariances {
 public:
  ClassCovariances(const Qda& model, const QdaOptions& options);

  /// In observations.
  double size(Index k) const { return plain_.weights[k]; }
  double count_per_weight() const { return count_per_weight_; }

  struct Blend {
    double own;
    double pooled;
  };
  /// With divisors that are short of so many observations, in the class and in all.
  Blend blend(Index k, double fewer_own = 0, double fewer = 0) const;
  RowMatrix covariance(Index k, Blend blend) const;
  /// The `inverse_root` of class k's `covariance`. Throws if that is singular.
  RowMatrix checked_root(Index k, const RowMatrix& covariance, std::string_view when = "") const;

 private:
  const Qda& model_;
  const QdaOptions& options_;
  double count_per_weight_;
  Gaussians plain_;
  RowMatrix pooled_scatter_;
  double freedom_;
};

}  // namespace covary
