// Gaussian mixtures. NaN is a missing cell, in fitting and in scoring.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covary/lazy.hpp"
#include "covary/matrix.hpp"
#include "covary/runtime.hpp"

namespace covary {

enum class MixtureAlgorithm {
  em,       ///< Maximises the mixture likelihood (Dempster, Laird and Rubin 1977).
  cem,      ///< Maximises the classification likelihood (Celeux and Govaert 1992).
  genetic,  ///< Searches that with a population of partitions, each refined by CEM.
};

enum class MixtureStart {
  kmeans,
  kmeans_plus_plus,  ///< One step of k-means from its seeding.
  random_rows,       ///< The same from random rows.
  random,            ///< A random partition of a few rows.
  agglomerative,     ///< Merges small groups by their classification likelihood.
};

struct MixtureOptions {
  Index n_components = 1;
  /// Whether the components' volume, shape and orientation are Equal, Variable or the Identity
  /// (Celeux and Govaert 1995): EII, VII, EEI, VEI, EVI, VVI, EEE, VEE, EVE, VVE, EEV, VEV, EVV,
  /// VVV.
  std::string covariance_model = "VVV";
  MixtureAlgorithm algorithm = MixtureAlgorithm::em;
  /// Holds the weights at 1 / k. The classical criterion of `cem` and `genetic` has this.
  bool equal_proportions = false;
  MixtureStart start = MixtureStart::kmeans;
  Index n_init = 1;
  Index max_iter = 100;
  /// EM stops when the log-likelihood of a row changes by less than this, CEM by a thousandth of
  /// it.
  double tol = 1e-3;
  double ridge = 0;  ///< Added to every variance, in the data's units.
  std::uint64_t seed = 0;

  /// Any of these may be given in place of the start's own.
  std::vector<std::int32_t> labels = {};
  Vector weights = {};
  Matrix means = {};
  Matrix precisions = {};  ///< Laid out as `GaussianMixture::covariances`.
};

/// Sums over rows, by weight.
struct MixtureLikelihood {
  double n_samples = 0;
  double mixture = 0;
  /// Of each row in its likeliest component, with the proportions unless they are held equal.
  double classification = 0;
  double aic = 0, bic = 0, icl = 0;  ///< Lower is better.

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("n_samples", self.n_samples);
    visit("mixture", self.mixture);
    visit("classification", self.classification);
    visit("aic", self.aic);
    visit("bic", self.bic);
    visit("icl", self.icl);
  }
};

/// Components keep the order of their start. A tie goes to the lower one.
struct GaussianMixture {
  static constexpr std::string_view kind = "gaussian_mixture";

  std::string covariance_model;
  bool equal_proportions = false;
  Vector weights;
  Matrix means;
  /// For a model that ends in I, a row of variances for each component. Otherwise their matrices,
  /// one under the other.
  Matrix covariances;
  std::vector<std::int32_t> labels;
  MixtureLikelihood likelihood;  ///< Of the training rows.
  Vector history;                ///< The objective of a row, at each iteration.
  /// Components that fell on tied values or too few rows in every start, and whose variance there
  /// is held at the others' times k / n.
  std::vector<std::int32_t> collapsed;
  std::vector<std::int32_t> constant_columns;
  Convergence convergence;

  Index n_features() const { return means.cols(); }
  Index n_components() const { return means.rows(); }
  Index n_parameters() const;
  /// These two are laid out as `covariances`. A root R is upper triangular, with R R' the
  /// precision.
  Matrix precisions() const;
  Matrix precision_roots() const;

  void predict(const DataView& data, std::span<std::int32_t> out) const;
  void predict_proba(const DataView& data, const OutputView& out) const;
  /// One less the greatest probability.
  void uncertainty(const DataView& data, std::span<double> out) const;
  void log_density(const DataView& data, std::span<double> out) const;
  /// Also fills `out`, if given, as `predict` does.
  MixtureLikelihood likelihood_of(const DataView& data, Weights row_weights = {},
                                  std::span<std::int32_t> out = {}) const;
  /// The hill of the density that each component is part of, numbered from the highest. Hills are
  /// parted by a dip below `least_ratio` of the lower peak (Hennig 2010), which `data` has too.
  std::vector<std::int32_t> hills(const DataView& data, double least_ratio = 0.5) const;
  /// The rows come grouped by their `components`.
  void sample(std::uint64_t seed, const OutputView& rows, std::span<std::int32_t> components) const;
  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("covariance_model", self.covariance_model);
    visit("equal_proportions", self.equal_proportions);
    visit("weights", self.weights);
    visit("means", self.means);
    visit("covariances", self.covariances);
    visit("labels", self.labels);
    visit("likelihood", self.likelihood);
    visit("history", self.history);
    visit("collapsed", self.collapsed);
    visit("constant_columns", self.constant_columns);
    visit("convergence", self.convergence);
  }

 private:
  struct Scorer;
  const Scorer& scorer() const;
  detail::Lazy<Scorer> scorer_;
};

/// O(n k p^2) an iteration, or O(n k p) for diagonal models, with no n x k matrix. A start in which
/// a component collapses loses to any in which none does.
GaussianMixture fit_gaussian_mixture(const DataView& data, const MixtureOptions& options = {},
                                     Weights weights = {});

struct MixtureSearchOptions {
  std::vector<std::int32_t> counts = {1, 2, 3, 4, 5, 6, 7, 8, 9};  ///< Of components.
  std::vector<std::string> covariance_models = {};                 ///< By default all 14.
  bool by_icl = false;                                             ///< Otherwise by BIC.
  Index max_iter = 1000;
  double tol = 1e-6;  ///< As for EM, for the leading fits. The others stop sooner.
  std::uint64_t seed = 0;
};

/// The winner, with the table that it won.
struct MixtureSearch : GaussianMixture {
  static constexpr std::string_view kind = "mixture_search";

  std::vector<std::int32_t> counts;
  std::vector<std::string> covariance_models;
  Matrix bic;  ///< Counts x models, with 0 for a fit that failed.
  Matrix icl;
  std::vector<std::string> failures;  ///< For each of those cells, the reason or nothing.

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    GaussianMixture::fields(self, visit);
    visit("counts", self.counts);
    visit("covariance_models", self.covariance_models);
    visit("bic_table", self.bic);
    visit("icl_table", self.icl);
    visit("failures", self.failures);
  }
};

/// Fits every count and model by EM from an agglomeration (Fraley and Raftery 2002), and then
/// tries other starts on the leaders.
MixtureSearch search_mixtures(const DataView& data, const MixtureSearchOptions& options = {},
                              Weights weights = {});

}  // namespace covary
