#pragma once

#include <string_view>

#include "covary/classifier.hpp"
#include "covary/lazy.hpp"
#include "covary/runtime.hpp"

namespace covary {

/// Minimises |w|^2 / 2 + (b / intercept_scaling)^2 / 2 + c * the weighted sum of the rows' losses.
struct LinearSvcOptions {
  double c = 1;
  bool squared_hinge = true;  ///< Otherwise the plain hinge, max(0, 1 - y (w.x + b)).
  bool fit_intercept = true;
  double intercept_scaling = 1;  ///< Infinity leaves the intercept free.
  Vector class_weights = {};
  bool balanced = false;  ///< Class weights that even out the classes.
  /// The objective ends within about tol^2 of its minimum, as a share; for the hinge, tol / 100.
  double tol = 1e-4;
  Index max_iter = 1000;
};

/// One function for each class against the rest; for two classes, one toward the second.
struct LinearSvc final : Classifier {
  static constexpr std::string_view kind = "linear_svc";

  Matrix coef;
  Vector center;
  Vector biases;  ///< The functions' values at `center`.
  Vector objectives;
  Convergence convergence;

  Index n_features() const override { return coef.cols(); }
  Index n_classes() const override { return coef.rows() == 1 ? 2 : coef.rows(); }
  bool has_probabilities() const override { return false; }
  Vector intercept() const;

  void decision_function(const DataView& data, const OutputView& out) const;
  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("coef", self.coef);
    visit("center", self.center);
    visit("biases", self.biases);
    visit("objectives", self.objectives);
    visit("convergence", self.convergence);
  }

 private:
  struct Scorer;
  void judge(const DataView& data, const Verdict& verdict) const override;
  const Scorer& scorer() const;
  detail::Lazy<Scorer> scorer_;
};

/// Newton's method on the primal, with an exact line search (Keerthi and DeCoste 2005), which the
/// columns' units do not slow. O(n p min(n, p)) for each function.
LinearSvc fit_linear_svc(const DataView& data, const LabelView& labels,
                         const LinearSvcOptions& options = {}, Weights weights = {});

}  // namespace covary
