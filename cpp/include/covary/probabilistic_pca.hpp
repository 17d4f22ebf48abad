#pragma once

#include <string_view>

#include "covary/factor_model.hpp"
#include "covary/pca.hpp"

namespace covary {

struct ProbabilisticPcaOptions {
  Index n_components = 2;
  Index max_iter = 1000;  ///< Passes of EM, which runs only if cells are missing.
  /// EM stops when a cycle of three passes raises the log-likelihood of a row by less than this.
  double tol = 1e-8;
};

/// The factor model with one noise variance for all columns. Components are orthogonal and come in
/// order of falling variance, each with its largest entry positive.
struct ProbabilisticPca : FactorModel {
  static constexpr std::string_view kind = "probabilistic_pca";

  /// The components fit the rows exactly, so the likelihood has no maximum. The noise variance is
  /// then held at 1e-12 of the least variance of a column.
  bool noise_at_bound = false;
  Pca stream;  ///< What `partial_fit_probabilistic_pca` continues from; empty after EM.

  /// The model's variance along each component, noise included.
  Vector explained_variance() const;
  Vector explained_variance_ratio() const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    FactorModel::fields(self, visit);
    visit("noise_at_bound", self.noise_at_bound);
    visit("stream", self.stream);
  }
};

/// Maximum likelihood (Tipping and Bishop 1999), so variances are over n. In closed form, at the
/// cost of `fit_pca`; or if cells are NaN, by EM on the observed ones, O(n p k^2) a pass.
ProbabilisticPca fit_probabilistic_pca(const DataView& data,
                                       const ProbabilisticPcaOptions& options = {},
                                       Weights weights = {});

/// As `partial_fit_pca`, for rows with no missing cell.
ProbabilisticPca partial_fit_probabilistic_pca(const ProbabilisticPca& earlier,
                                               const DataView& chunk,
                                               const ProbabilisticPcaOptions& options = {},
                                               Weights weights = {});

}  // namespace covary
