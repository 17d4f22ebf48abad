#pragma once

#include "cluster/mixture/covariance_model.hpp"
#include "cluster/mixture/problem.hpp"

namespace covary {

/// What is fitted.
struct Family {
  CovarianceModel model;
  bool hard = false;  ///< By the classification likelihood.
  bool equal_proportions = false;
  double ridge = 0;

  Gather gather() const { return model.is_diagonal() ? Gather::variances : Gather::covariances; }
};

/// The M steps of one run. They are exact until a component collapses in some column. From then on
/// it has a floor there, which bounds its likelihood below what its parameters cost in BIC.
class Maximizer {
 public:
  Maximizer(const MixtureProblem& problem, const Family& family);

  struct Mixture {
    Gaussians components;
    RowMatrix roots;
  };
  /// With `gives_up`, nothing once a component has collapsed.
  std::optional<Mixture> step(const Gaussians& moments, bool gives_up);
  /// Constant columns do not count.
  std::vector<std::int32_t> collapsed() const;

 private:
  using Marks = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  Gaussians lifted(const Gaussians& moments) const;
  void mark_ties(const Gaussians& groups, Marks& marks) const;
  void mark_slivers(const Mixture& mixture, const RowVector& sizes, Marks& marks) const;
  std::optional<Mixture> attempt(const Gaussians& moments, Marks& marks);

  const MixtureProblem* problem_;
  Family family_;
  Marks has_floor_;  ///< Components x columns.
  RowVector floors_;
};

}  // namespace covary
