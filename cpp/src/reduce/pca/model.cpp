#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/checks.hpp"
#include "covary/pca.hpp"
#include "numeric/row_map.hpp"

namespace covary {
namespace {

/// The standard deviation of each score, or with `inverse` its reciprocal; 0 past the rank.
RowVector deviations(const Pca& model, bool inverse) {
  RowVector result = RowVector::Zero(model.n_components());
  for (Index i = 0; i < model.rank; ++i) {
    result[i] = std::pow(model.explained_variance[i], inverse ? -0.5 : 0.5);
  }
  return result;
}

Origin standardizing_origin(const Pca& model) {
  return Origin(model.mean, to_vector(as_eigen(model.scale).cwiseInverse()));
}

/// D (V' diag(along) V + rest (I - V'V)) D, for the diagonal matrix D of `units`.
Matrix spectral_matrix(const Pca& model, const RowVector& along, double rest,
                       const RowVector& units) {
  const Index cols = model.n_features();
  require_memory(16.0 * cols * cols, "a columns x columns matrix", "work with the components");
  const auto components = as_eigen(model.components);
  const RowMatrix weighted = (along.array() - rest).matrix().asDiagonal() * components;
  Matrix result(cols, cols);
  multiply(view(components.transpose()), view(weighted), result.view());
  as_eigen(result).diagonal().array() += rest;
  return scaled(result, units);
}

void require_density(const Pca& model) {
  check_ready(model.unready);
  const bool has_rest = model.n_components() < model.n_features();
  if (model.rank < model.n_components() || (has_rest && model.noise_variance == 0)) {
    fail({"the covariance is singular, so it has no inverse and no density: the rows span only ",
          model.rank, " of ", model.n_features(), " dimensions; use n_components below ",
          model.rank});
  }
}

/// out[row] = combine(T^2, Q). Q comes from the residual itself, so a small one keeps its digits.
void score_distances(const Pca& model, const DataView& data, std::span<double> out, bool needs_q,
                     FunctionRef<double(double, double)> combine) {
  check_ready(model.unready);
  check_columns(data, model.n_features());
  check_output(out.size(), data.rows());
  const auto components = as_eigen(model.components);
  const RowMatrix columns = components.transpose();
  const RowVector gains = deviations(model, true);
  needs_q = needs_q && model.n_components() < model.n_features();
  const double cycles = data.cols() + product_cycles<double>(2.0 * components.size());
  for_each_centred_block(data, standardizing_origin(model), cycles, [&](Range rows, auto block) {
    const RowMatrix scores = product(block, columns);
    if (needs_q) subtract_product(block, scores, components);
    for (Index i = 0; i < rows.count; ++i) {
      out[rows.first + i] = combine(scores.row(i).cwiseProduct(gains).squaredNorm(),
                                    needs_q ? block.row(i).squaredNorm() : 0);
    }
  });
}

}  // namespace

struct Pca::Forward : RowMap {};
struct Pca::Backward : RowMap {};

Vector Pca::explained_variance_ratio() const {
  return to_vector(as_eigen(explained_variance) / (total_variance > 0 ? total_variance : 1));
}

Vector Pca::singular_values() const {
  if (n_samples == 0) fail({"singular values need n_samples; pass it with the covariance"});
  return to_vector(as_eigen(explained_variance).cwiseSqrt() * std::sqrt(n_samples - 1));
}

Matrix Pca::loadings() const {
  return to_matrix(as_eigen(components).transpose() *
                   as_eigen(explained_variance).cwiseSqrt().asDiagonal());
}

Matrix Pca::contributions() const {
  return to_matrix(as_eigen(components).transpose().cwiseAbs2());
}

Matrix Pca::covariance() const {
  check_ready(unready);
  return spectral_matrix(*this, as_eigen(explained_variance), noise_variance, as_eigen(scale));
}

Matrix Pca::precision() const {
  require_density(*this);
  return spectral_matrix(*this, as_eigen(explained_variance).cwiseInverse(),
                         noise_variance > 0 ? 1 / noise_variance : 0,
                         as_eigen(scale).cwiseInverse());
}

void Pca::transform(const DataView& data, const OutputView& scores) const {
  check_ready(unready);
  const auto make = [&] {
    RowMatrix weights = as_eigen(components);
    if (whiten) weights = deviations(*this, true).asDiagonal() * weights;
    return Forward{{standardizing_origin(*this), std::move(weights)}};
  };
  forward_.get(make).write(data, scores);
}

void Pca::inverse_transform(const DataView& scores, const OutputView& data) const {
  check_ready(unready);
  const auto make = [&] {
    RowMatrix weights = as_eigen(scale).asDiagonal() * as_eigen(components).transpose();
    if (whiten) weights = weights * deviations(*this, false).asDiagonal();
    return Backward{{Origin(Vector(n_components())), std::move(weights), as_eigen(mean)}};
  };
  backward_.get(make).write(scores, data);
}

void Pca::hotelling_t2(const DataView& data, std::span<double> out) const {
  score_distances(*this, data, out, false, [](double t2, double) { return t2; });
}

void Pca::residual_q(const DataView& data, std::span<double> out) const {
  score_distances(*this, data, out, true, [](double, double q) { return q; });
}

void Pca::log_likelihood(const DataView& data, std::span<double> out) const {
  require_density(*this);
  const Index rest = n_features() - n_components();
  double constant = n_features() * std::log(2 * std::numbers::pi);
  for (const double variance : explained_variance) constant += std::log(variance);
  for (const double unit : scale) constant += 2 * std::log(unit);
  if (rest > 0) constant += rest * std::log(noise_variance);
  score_distances(*this, data, out, true, [&](double t2, double q) {
    return -(constant + t2 + (rest > 0 ? q / noise_variance : 0)) / 2;
  });
}

void Pca::validate() const {
  require_intact(n_features() > 0, "means");
  moments.validate(1, n_features());
  if (!unready.empty()) return require_intact(components.rows() == 0, "components");
  require_intact(components.cols() == n_features() && n_components() <= n_features() &&
                     std::ssize(explained_variance) == n_components() && rank >= 0 &&
                     rank <= n_components(),
                 "components");
  require_intact(scale.size() == mean.size() && (as_eigen(scale).array() > 0).all(), "scales");
  require_intact((as_eigen(explained_variance).array() >= 0).all() && noise_variance >= 0 &&
                     (as_eigen(explained_variance).head(rank).array() > 0).all(),
                 "variances");
}

}  // namespace covary
