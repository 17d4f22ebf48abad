#pragma once

#include <string>
#include <string_view>

#include "covary/classifier.hpp"
#include "covary/lazy.hpp"

namespace covary {

/// A class's covariance S is regularised by the steps below, in their order (Friedman 1989).
struct QdaOptions {
  Vector priors = {};  ///< Rescaled to sum to 1. Empty: the classes' shares of the weight.
  Matrix costs = {};
  double pooling = 0;        ///< (1 - pooling) S + pooling * the pooled covariance.
  double shrinkage = 0;      ///< (1 - shrinkage) S + shrinkage * mean variance * I.
  bool ledoit_wolf = false;  ///< Or shrinks the correlations, by Ledoit and Wolf's amount.
  double reg_param = 0;      ///< (1 - reg_param) S + reg_param * I, in the data's units.
  /// A class is singular if the earlier columns leave at most this share of a column's deviation.
  double tol = 1e-4;
};

struct Qda final : Classifier {
  static constexpr std::string_view kind = "qda";

  Vector priors;
  Matrix means;
  Matrix covariances;  ///< Regularised, one under the other.
  Vector shrinkage;    ///< The amount applied to each class.
  // What `partial_fit_qda` continues from.
  Index rows = 0;  ///< Those with a positive weight.
  Vector weights;
  Matrix spreads;  ///< As `covariances`, but plain, and over each class's weight.
  /// If not empty, why the chunks so far do not determine a model.
  std::string unready = "it has seen no rows";

  Index n_features() const override { return means.cols(); }
  Index n_classes() const override { return means.rows(); }
  /// The principal axes of the covariances, as rows, one class under the other.
  Matrix axes() const;
  /// Classes x columns: the variances along those.
  Matrix axis_variances() const;

  /// The log of each prior times its density, less p log(2 pi) / 2. With two classes, one column of
  /// log odds.
  void decision_function(const DataView& data, const OutputView& out) const;
  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("priors", self.priors);
    visit("costs", self.costs);
    visit("means", self.means);
    visit("covariances", self.covariances);
    visit("shrinkage", self.shrinkage);
    visit("rows", self.rows);
    visit("weights", self.weights);
    visit("spreads", self.spreads);
    visit("unready", self.unready);
  }

 private:
  struct Scorer;
  void judge(const DataView& data, const Verdict& verdict) const override;
  const Scorer& scorer() const;
  detail::Lazy<Scorer> scorer_;
};

/// Normal classes, each with a covariance of its own, over its size less one. O(n p^2).
Qda fit_qda(const DataView& data, const LabelView& labels, const QdaOptions& options = {},
            Weights weights = {});

/// The model of all the rows behind `earlier` (a default `Qda` at first) and `chunk`, equal to one
/// fit of them all. A chunk may lack classes. `ledoit_wolf` needs all rows at once, and throws.
Qda partial_fit_qda(const Qda& earlier, const DataView& chunk, const LabelView& labels,
                    const QdaOptions& options = {}, Weights weights = {});

/// Classifies each row by the model of all the others, in closed form. Priors, and the diagonal
/// that shrinkage moves toward, stay those of the full fit.
LeaveOneOut qda_leave_one_out(const DataView& data, const LabelView& labels,
                              const QdaOptions& options = {}, Weights weights = {});

}  // namespace covary
