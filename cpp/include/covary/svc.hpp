#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "covary/classifier.hpp"
#include "covary/lazy.hpp"
#include "covary/runtime.hpp"

namespace covary {

struct Kernel {
  /// "rbf" is exp(-gamma |x - y|^2), "linear" x.y, "poly" (gamma x.y + coef0)^degree and "sigmoid"
  /// tanh(gamma x.y + coef0). With "precomputed", a row holds its kernel with each training row.
  std::string name = "rbf";
  double gamma = -1;  ///< If negative, 1 / (columns * the variance of all the cells).
  double coef0 = 0;
  Index degree = 3;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("name", self.name);
    visit("gamma", self.gamma);
    visit("coef0", self.coef0);
    visit("degree", self.degree);
  }
};

struct SvcOptions {
  Kernel kernel = {};
  double c = 1;  ///< The price of a unit of slack, times the row's and its class's weights.
  Vector class_weights = {};
  bool balanced = false;  ///< Class weights that even out the classes.
  /// Calibrates by five-fold cross-validation (Platt 2000), and then predicts by probability.
  bool probability = false;
  Matrix costs = {};        ///< Needs `probability`.
  bool break_ties = false;  ///< Of votes, by the decision values, not by the lower code.
  double tol = 1e-3;        ///< The most by which a pair of rows may violate optimality.
  Index max_iter = -1;      ///< For each pair of classes; -1 is a limit that grows with the rows.
  bool shrinking = true;
  double cache_megabytes = 200;
  std::uint64_t seed = 0;
};

/// One machine for each pair of classes, in the order (0, 1), (0, 2), ..., (1, 2), ...
struct Svc final : Classifier {
  static constexpr std::string_view kind = "svc";

  Kernel kernel;
  Vector center;                      ///< Taken from the rows, if the kernel allows that.
  std::vector<std::int32_t> support;  ///< Rows of the training data, class by class.
  std::vector<std::int32_t> support_sizes;
  Matrix support_vectors;  ///< Empty if precomputed.
  /// Row j holds each vector's signed multiplier against the j-th of the other classes. With
  /// `biases`, they give values that are positive toward the first class of a pair.
  Matrix multipliers;
  Vector biases;
  Vector margins;  ///< For each pair, 2 / |w| in the kernel's space; 0 if w is 0.
  /// If any: the log odds of a pair's first class are -(slope * value + offset).
  Vector platt_slopes;
  Vector platt_offsets;
  Vector class_weights;
  bool break_ties = false;
  Index rows = 0;
  std::vector<std::int32_t> iterations;
  double violation = 0;  ///< The greatest among the pairs, in double precision.
  bool converged = true;

  Index n_features() const override { return std::ssize(center); }
  Index n_classes() const override { return std::ssize(support_sizes); }
  bool has_probabilities() const override { return !platt_slopes.empty(); }
  Index n_pairs() const { return std::ssize(biases); }
  // With two classes, these and the decision values are positive toward the second.
  Matrix dual_coef() const;
  Vector intercept() const;
  /// Pairs x columns, for the linear kernel.
  Matrix coef() const;

  /// A column for each pair.
  void pair_decisions(const DataView& data, const OutputView& out) const;
  /// For each class, its votes, plus under a third for its summed values. For two classes, the one
  /// column of `pair_decisions`.
  void decision_function(const DataView& data, const OutputView& out) const;
  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("costs", self.costs);
    visit("kernel", self.kernel);
    visit("center", self.center);
    visit("support", self.support);
    visit("support_sizes", self.support_sizes);
    visit("support_vectors", self.support_vectors);
    visit("multipliers", self.multipliers);
    visit("biases", self.biases);
    visit("margins", self.margins);
    visit("platt_slopes", self.platt_slopes);
    visit("platt_offsets", self.platt_offsets);
    visit("class_weights", self.class_weights);
    visit("break_ties", self.break_ties);
    visit("rows", self.rows);
    visit("iterations", self.iterations);
    visit("violation", self.violation);
    visit("converged", self.converged);
  }

 private:
  struct Scorer;
  void judge(const DataView& data, const Verdict& verdict) const override;
  const Scorer& scorer() const;
  detail::Lazy<Scorer> scorer_;
};

/// Soft-margin support vector machines (Cortes and Vapnik 1995), by SMO with second-order selection
/// (Fan, Chen and Lin 2005) on working sets. About O(n p) for each support vector.
Svc fit_svc(const DataView& data, const LabelView& labels, const SvcOptions& options = {},
            Weights weights = {});

}  // namespace covary
