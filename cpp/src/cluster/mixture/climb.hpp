#pragma once

#include "cluster/mixture/maximizer.hpp"
#include "covary/mixture.hpp"

namespace covary {

/// EM or CEM from one start. It can be continued.
class Climb {
 public:
  /// `start` holds the moments of groups of rows. With `gives_up`, a collapse ends the climb.
  Climb(const MixtureProblem& problem, const Family& family, Gaussians start,
        bool gives_up = false);

  /// Until the objective of a row changes by less than `tol`, or `max_iter` in all. It ends on an E
  /// step, so the likelihoods are those of `components()`.
  Climb& run(double tol, Index max_iter);
  /// The M step that follows.
  Climb& maximize();
  /// In place of what the first M step gives.
  void replace(Gaussians components);

  bool has_failed() const { return has_failed_; }
  bool has_collapsed() const { return !maximizer_.collapsed().empty(); }
  std::vector<std::int32_t> collapsed() const { return maximizer_.collapsed(); }
  const Family& family() const { return family_; }
  const Gaussians& components() const { return mixture_.components; }
  Density density() const { return {components(), mixture_.roots}; }
  const Expectation& expectation() const { return expectation_; }
  /// Of a row.
  double objective() const { return history_.empty() ? -infinity : history_.back(); }
  /// One that has not collapsed beats any that has.
  bool beats(const Climb& other) const;
  GaussianMixture model() const;

 private:
  void expect(bool may_rest);

  const MixtureProblem* problem_;
  Family family_;
  bool gives_up_;
  Maximizer maximizer_;
  bool has_failed_ = false;
  Maximizer::Mixture mixture_;
  Expectation expectation_;
  bool is_evaluated_ = false;
  bool is_replaced_ = false;
  /// The E step gave back the moments that made the mixture, as it does between groups that are far
  /// apart. More steps would only repeat those two.
  bool is_at_rest_ = false;
  Vector history_;
  bool converged_ = false;
};

MixtureLikelihood likelihood_from(const Expectation& expectation, double n_samples,
                                  const Family& family, Index count, Index cols);

}  // namespace covary
