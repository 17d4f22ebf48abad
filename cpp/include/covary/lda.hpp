#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covary/classifier.hpp"
#include "covary/lazy.hpp"
#include "covary/matrix.hpp"
#include "covary/moments.hpp"

namespace covary {

struct LdaOptions {
  Vector priors = {};  ///< Rescaled to sum to 1. Empty: the classes' shares of the weight.
  /// `costs(i, j)` is the cost of predicting j when the truth is i. Empty: all errors cost 1.
  Matrix costs = {};
  double shrinkage = 0;      ///< Uses (1 - shrinkage) S + shrinkage * mean variance * I.
  bool ledoit_wolf = false;  ///< Shrinks each class's correlations by Ledoit and Wolf's amount.
  Index n_components = -1;   ///< Discriminant coordinates for `transform`; -1 is all.
  /// A direction is singular if its within-class deviation, on standardised columns, is <= tol.
  double tol = 1e-4;
};

/// Coordinates come in order of falling separation, each with its largest standardised coefficient
/// positive.
struct Lda final : Classifier {
  static constexpr std::string_view kind = "lda";

  Vector priors;
  Matrix means;        ///< Classes x columns.
  Vector center;       ///< The prior-weighted mean of the class means.
  Matrix slopes;       ///< Classes x columns: (mean - center) times the inverse covariance.
  Matrix scalings;     ///< Columns x coordinates, of unit variance within classes.
  Vector separations;  ///< Each coordinate's prior-weighted variance between the class means.
  Vector shrinkage;    ///< The amount applied to each class.
  /// The covariance in use is `scatter_factor` times a scatter, plus `ridge` on the diagonal. The
  /// scatter is that of `moments`, unless the classes were shrunk by amounts of their own.
  double scatter_factor = 0;
  Scatter shrunk_scatter;
  Vector ridge;
  Index n_components = 0;
  Index rank = 0;                ///< Of the covariance in use.
  bool underdetermined = false;  ///< Too few rows for the columns: it uses a pseudo-inverse.
  /// If not -1, a column that alone or with others is constant within classes yet differs between
  /// them. That direction has been given a small variance, so it decides the class.
  Index separating_column = -1;
  double tol = 0;
  Moments moments;  ///< What `partial_fit_lda` continues from.
  /// If not empty, why the chunks so far do not determine a model.
  std::string unready = "it has seen no rows";

  Index n_features() const override { return moments.means.cols(); }
  Index n_classes() const override { return moments.means.rows(); }
  /// Pooled over n - classes, after shrinkage.
  Matrix covariance() const;
  /// `decision_function` is `data * coef' + intercept`; with two classes each has one row.
  Matrix coef() const;
  Vector intercept() const;
  Vector explained_variance_ratio() const;

  /// Log posteriors up to a constant a row; with two classes, one column of log odds.
  void decision_function(const DataView& data, const OutputView& out) const;
  void transform(const DataView& data, const OutputView& out) const;
  /// Rows x classes squared Mahalanobis distances to the class means.
  void mahalanobis(const DataView& data, const OutputView& out) const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("priors", self.priors);
    visit("costs", self.costs);
    visit("means", self.means);
    visit("center", self.center);
    visit("slopes", self.slopes);
    visit("scalings", self.scalings);
    visit("separations", self.separations);
    visit("shrinkage", self.shrinkage);
    visit("scatter_factor", self.scatter_factor);
    visit("shrunk_scatter", self.shrunk_scatter);
    visit("ridge", self.ridge);
    visit("n_components", self.n_components);
    visit("rank", self.rank);
    visit("underdetermined", self.underdetermined);
    visit("separating_column", self.separating_column);
    visit("tol", self.tol);
    visit("moments", self.moments);
    visit("unready", self.unready);
  }

 private:
  struct Scorer;
  struct Metric;
  void judge(const DataView& data, const Verdict& verdict) const override;
  const Scorer& scorer() const;
  detail::Lazy<Scorer> scorer_;
  detail::Lazy<Metric> metric_;
};

/// Normal classes with one covariance (Fisher 1936; Rao 1948). One pass, O(n p min(n, p)).
Lda fit_lda(const DataView& data, const LabelView& labels, const LdaOptions& options = {},
            Weights weights = {});

/// The model of all the rows behind `earlier` (a default `Lda` at first) and `chunk`, equal to one
/// fit of them all. A chunk may lack classes. `ledoit_wolf` needs all rows at once, and throws.
Lda partial_fit_lda(const Lda& earlier, const DataView& chunk, const LabelView& labels,
                    const LdaOptions& options = {}, Weights weights = {});

/// Classifies each row by the model of all the others, in closed form (Lachenbruch and Mickey
/// 1968). Priors and the shrinkage target stay those of the full fit.
LeaveOneOut lda_leave_one_out(const DataView& data, const LabelView& labels,
                              const LdaOptions& options = {}, Weights weights = {});

}  // namespace covary
