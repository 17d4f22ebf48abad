#include "covary/probabilistic_pca.hpp"
#include "covary/chunks.hpp"

#include <cmath>
#include <numbers>

#include "base/checks.hpp"
#include "numeric/missing.hpp"
#include "reduce/factor/spherical_em.hpp"

namespace covary {
namespace {

/// With a factor for every column, the noise can take the place of the last.
Index checked_factors(const ProbabilisticPcaOptions& options, Index cols) {
  check_count("n_components", options.n_components, cols);
  check_at_least("max_iter", options.max_iter, 1);
  check_at_least("tol", options.tol, 0);
  return std::min(options.n_components, cols - 1);
}

SphericalFit closed_form(const Pca& pca) {
  const Index cols = pca.n_features();
  const double to_n = (pca.n_samples - 1) / pca.n_samples, rest = to_n * pca.noise_variance;
  const RowVector variances = to_n * as_eigen(pca.explained_variance);
  const auto axes = as_eigen(pca.components);
  const RowMatrix shares = axes.cwiseAbs2();
  const double least = least_noise(product(variances, shares).array() + rest);
  const double noise = std::max(rest, least);
  const RowVector fitted = variances.cwiseMax(noise);
  const double discrepancy = (fitted.array().log() + variances.array() / fitted.array()).sum() +
                             (cols - axes.rows()) * (std::log(noise) + rest / noise);
  return {
      pca.mean,      (fitted.array() - noise).sqrt().matrix().asDiagonal() * axes,
      noise,         rest < least,
      pca.n_samples, {-pca.n_samples / 2 * (cols * std::log(2 * std::numbers::pi) + discrepancy)},
      {true, 1}};
}

void adopt(ProbabilisticPca& model, SphericalFit fit, Index count) {
  for (auto row : fit.loadings.rowwise()) row *= sign_of_largest(row);
  model.unrotated = Matrix(count, fit.loadings.cols());
  as_eigen(model.unrotated).topRows(fit.loadings.rows()) = fit.loadings;
  model.rotation = model.factor_correlation = to_matrix(RowMatrix::Identity(count, count));
  model.mean = std::move(fit.mean);
  model.noise_variance.assign(model.mean.size(), fit.noise_variance);
  model.noise_at_bound = fit.noise_at_bound;
  model.n_samples = fit.n_samples;
  model.log_likelihoods = std::move(fit.log_likelihoods);
  model.convergence = fit.convergence;
  model.unready.clear();
}

}  // namespace

ProbabilisticPca fit_probabilistic_pca(const DataView& data, const ProbabilisticPcaOptions& options,
                                       Weights weights) {
  check_training_data(data, weights);
  check_some_weight(weights);
  const Index factors = checked_factors(options, data.cols());
  ProbabilisticPca model;
  SphericalFit fit = by_completeness(
      data,
      [&] { return closed_form(model.stream = fit_pca(data, {.n_components = factors}, weights)); },
      [&] { return fit_spherical_em(data, weights, factors, options); });
  adopt(model, std::move(fit), options.n_components);
  return model;
}

ProbabilisticPca fit_probabilistic_pca(const Chunks& chunks,
                                       const ProbabilisticPcaOptions& options) {
  ProbabilisticPca model;
  model.stream = fit_pca(chunks, {.n_components = checked_factors(options, chunks.cols)});
  adopt(model, closed_form(model.stream), options.n_components);
  return model;
}

ProbabilisticPca partial_fit_probabilistic_pca(const ProbabilisticPca& earlier,
                                               const DataView& chunk,
                                               const ProbabilisticPcaOptions& options,
                                               Weights weights) {
  check_training_data(chunk, weights);
  if (earlier.n_features() > 0) check_columns(chunk, earlier.n_features());
  if (earlier.stream.n_features() != earlier.n_features()) {
    fail({"this model cannot be continued, because its rows had missing cells; call fit"});
  }
  const Index factors = checked_factors(options, chunk.cols());
  ProbabilisticPca model;
  model.stream = partial_fit_pca(earlier.stream, chunk, {.n_components = factors}, weights);
  model.mean = model.stream.mean;
  model.unready = model.stream.unready;
  if (!model.unready.empty()) return model;
  solve_if_determined(model,
                      [&] { adopt(model, closed_form(model.stream), options.n_components); });
  return model;
}

Vector ProbabilisticPca::explained_variance() const {
  check_ready(unready);
  return to_vector(as_eigen(unrotated).rowwise().squaredNorm().array() + noise_variance[0]);
}

Vector ProbabilisticPca::explained_variance_ratio() const {
  const Vector variances = explained_variance();
  return to_vector(as_eigen(variances) /
                   (as_eigen(unrotated).squaredNorm() + n_features() * noise_variance[0]));
}

void ProbabilisticPca::validate() const {
  FactorModel::validate();
  if (stream.n_features() > 0) return stream.validate();
  require_intact(stream.moments.empty() && stream.components.empty(), "moments");
}

}  // namespace covary
