#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "covary/lazy.hpp"
#include "covary/matrix.hpp"
#include "covary/runtime.hpp"

namespace covary {

/// What probabilistic PCA and factor analysis share: a row is mean + z unrotated + noise, where z
/// is standard normal and the noise is normal and independent between columns.
///
/// Rows that are scored may have NaN for missing cells, which are integrated out.
struct FactorModel {
  Vector mean;
  Matrix unrotated;           ///< Factors x columns, in the data's units.
  Matrix rotation;            ///< `components()` is rotation' unrotated.
  Matrix factor_correlation;  ///< Of the rotated factors: the inverse of rotation' rotation.
  Vector noise_variance;      ///< 0 marks a constant column, which scoring ignores.
  bool bartlett = false;      ///< Whether `transform` gives Bartlett's scores.
  double n_samples = 0;       ///< 0 if fitted from a covariance matrix of unknown sample size.
  Vector log_likelihoods;     ///< Of the training rows, as the fit went on.
  Convergence convergence;
  /// If not empty, why the chunks so far do not determine a model.
  std::string unready = "it has seen no rows";

  Index n_features() const { return std::ssize(mean); }
  Index n_components() const { return unrotated.rows(); }
  /// Factors x columns: the coefficients of the rotated factors, in the data's units.
  Matrix components() const;
  Matrix covariance() const;
  /// The inverse of `covariance()`, with zeros for constant columns.
  Matrix precision() const;

  /// The rotated factors' expected values given the row (Thomson's regression scores), or with
  /// `bartlett` their weighted least-squares estimates.
  void transform(const DataView& data, const OutputView& scores) const;
  void inverse_transform(const DataView& scores, const OutputView& data) const;
  /// The log density of each row's observed cells.
  void log_likelihood(const DataView& data, std::span<double> out) const;
  /// Copies `data`, with each NaN replaced by its expected value given the rest of its row.
  void impute(const DataView& data, const OutputView& out) const;
  /// Fills `out` with rows drawn from the model.
  void sample(std::uint64_t seed, const OutputView& out) const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("mean", self.mean);
    visit("unrotated", self.unrotated);
    visit("rotation", self.rotation);
    visit("factor_correlation", self.factor_correlation);
    visit("noise_variance", self.noise_variance);
    visit("bartlett", self.bartlett);
    visit("n_samples", self.n_samples);
    visit("log_likelihoods", self.log_likelihoods);
    visit("convergence", self.convergence);
    visit("unready", self.unready);
  }

 private:
  struct Forward;
  struct Backward;
  struct Density;
  const Density& density() const;

  detail::Lazy<Forward> forward_;
  detail::Lazy<Backward> backward_;
  detail::Lazy<Density> density_;
};

}  // namespace covary
