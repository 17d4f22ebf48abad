// The M steps of Celeux and Govaert (1995). A covariance is volume * D diag(shape) D', with D
// orthogonal and a shape whose product is 1.
#pragma once

#include <array>
#include <string_view>

#include "numeric/gaussian/gaussians.hpp"

namespace covary {

class CovarianceModel {
 public:
  static constexpr std::array<std::string_view, 14> names{"EII", "VII", "EEI", "VEI", "EVI",
                                                          "VVI", "EEE", "VEE", "EVE", "VVE",
                                                          "EEV", "VEV", "EVV", "VVV"};

  explicit CovarianceModel(std::string_view name);

  std::string_view name() const { return name_; }
  bool is_diagonal() const { return name_[2] == 'I'; }
  bool has_free_shapes() const { return name_[1] == 'V'; }
  bool is_iterative() const { return name_.starts_with("VE") || name_.ends_with("VE"); }
  /// With the means, and the proportions unless they are held equal.
  Index parameters(Index count, Index cols, bool equal_proportions) const;

  /// Turns the groups' own covariances into the model's likeliest. Where that takes an iteration,
  /// the first call finishes it, and each later one takes a few steps from where the last ended.
  void constrain(Gaussians& groups);

 private:
  /// The same for variances along given axes, a row for each group.
  void constrain_variances(Eigen::Ref<RowMatrix> variances, const RowVector& weights);
  void share_shape_and_axes(Gaussians& groups);
  void share_volume(Gaussians& groups) const;
  void share_axes(Gaussians& groups);
  void share_eigenvalues(Gaussians& groups);

  std::string_view name_;
  RowVector volumes_;
  RowMatrix axes_;
};

}  // namespace covary
