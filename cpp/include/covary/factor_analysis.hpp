#pragma once

#include <optional>
#include <string_view>

#include "covary/factor_model.hpp"
#include "covary/moments.hpp"
#include "covary/rotation.hpp"

namespace covary {

enum class FactorMethod {
  maximum_likelihood,
  minimum_residual,  ///< The least squares of the correlations that are left unexplained.
  /// Iterated principal axes. They converge to the minimum residual, so are found the same way.
  principal_axis,
};

/// Either is taken pair by pair if cells are NaN.
enum class Correlation { pearson, polychoric };

struct FactorAnalysisOptions {
  Index n_components = -1;  ///< By default min(rows, columns), which no data can identify.
  FactorMethod method = FactorMethod::maximum_likelihood;
  Correlation correlation = Correlation::pearson;
  std::optional<RotationOptions> rotation = {};
  bool bartlett = false;  ///< Bartlett's scores, not regression scores.
  /// The bound on a column's share of noise. The columns that reach it are Heywood cases.
  double min_uniqueness = 1e-6;
  /// Starts of the search, of which the best wins. 0 is one past 100 columns; else two, and four
  /// more if those disagree or have a Heywood case.
  Index n_init = 0;
  Vector noise_variance_init = {};  ///< If given, the first start, in the data's units.
  Index max_iter = 1000;
  /// Stops when a Newton step on any one uniqueness would gain less than tol^2 / 2.
  double tol = 1e-7;
  std::uint64_t seed = 0;
};

/// NaN where a statistic is not defined: most need the sample size and a regular correlation
/// matrix, and the tests need degrees of freedom.
struct FactorStatistics {
  double chi_square;  ///< The likelihood-ratio test that the factors suffice, as R's `factanal`.
  double df;
  double p_value;
  double rmsea;
  double tli;
  double bic;   ///< chi_square - df log(n), so relative to the saturated model; lower is better.
  double rmsr;  ///< The root mean square of the unexplained correlations.
  double kmo;   ///< Kaiser's sampling adequacy,
  Vector column_kmo;           ///< and each column's.
  double bartlett_chi_square;  ///< Bartlett's test that the columns are uncorrelated.
  double bartlett_df;
  double bartlett_p_value;
};

/// Factors come in order of falling explained variance, each with a positive sum of loadings.
struct FactorAnalysis : FactorModel {
  static constexpr std::string_view kind = "factor_analysis";

  std::string method;  ///< How it was fitted and rotated, in words.
  bool polychoric = false;
  Vector deviations;                  ///< Of the columns, over n; 0 for a constant column.
  std::vector<std::int32_t> heywood;  ///< The columns whose uniqueness is at its bound.
  bool rotation_converged = true;
  /// The pairwise or polychoric correlations had negative eigenvalues, which were set to 0.
  bool smoothed = false;
  Moments moments;           ///< What `partial_fit_factor_analysis` continues from.
  Matrix given_correlation;  ///< What was fitted, if that did not come from `moments`.

  /// Columns x factors: `components()` for standardised columns.
  Matrix loadings() const;
  /// Columns x factors: the correlations of the columns with the factors.
  Matrix structure() const;
  /// Each column's share of noise, which is 1 for a constant column, and the rest.
  Vector uniquenesses() const;
  Vector communalities() const;
  /// Each factor's part of the sum of the communalities.
  Vector explained_variance() const;
  /// The correlations that there are, less the parameters. Below 0 the model is not identified.
  double degrees_of_freedom() const;
  /// The most factors that the columns can identify (Ledermann's bound).
  Index most_factors() const;
  /// The matrix that was fitted; empty if the fit never formed it.
  Matrix correlation() const;
  FactorStatistics statistics() const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    FactorModel::fields(self, visit);
    visit("method", self.method);
    visit("polychoric", self.polychoric);
    visit("deviations", self.deviations);
    visit("heywood", self.heywood);
    visit("rotation_converged", self.rotation_converged);
    visit("smoothed", self.smoothed);
    visit("moments", self.moments);
    visit("given_correlation", self.given_correlation);
  }
};

/// For given uniquenesses the best loadings are eigenvectors, so the search is over the
/// uniquenesses alone (Joreskog 1967). O(n p^2) once and O(p^2 k) an iteration; or for wide data,
/// and past 2,048 columns, O(n p k) an iteration with no correlation matrix.
FactorAnalysis fit_factor_analysis(const DataView& data, const FactorAnalysisOptions& options = {},
                                   Weights weights = {});

/// The model of all the rows behind `earlier` (a default model at first) and `chunk`. It needs
/// Pearson's correlations of rows with no missing cell, and an `earlier` that has `moments`.
FactorAnalysis partial_fit_factor_analysis(const FactorAnalysis& earlier, const DataView& chunk,
                                           const FactorAnalysisOptions& options = {},
                                           Weights weights = {});

/// From a covariance or correlation matrix. `mean` defaults to zeros; `n_samples` 0 is unknown.
FactorAnalysis fit_factor_analysis_from_covariance(const DataView& covariance,
                                                   const FactorAnalysisOptions& options = {},
                                                   std::span<const double> mean = {},
                                                   double n_samples = 0);

}  // namespace covary
