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

}  // namespace

struct Pca::Forward : RowMap {};
struct Pca::Backward : RowMap {};

struct Pca::Distances {
  explicit Distances(const Pca& model)
      : origin(standardizing_origin(model)),
        precisions(deviations(model, true).cwiseAbs2()),
        log_units(2 * as_eigen(model.scale).array().log().sum()),
        log_variances(as_eigen(model.explained_variance).array().log().sum()) {}

  Origin origin;
  RowVector precisions;
  double log_units;
  double log_variances;
};

const Pca::Distances& Pca::distances() const {
  check_ready(unready);
  return distances_.get([&] { return Distances(*this); });
}

/// Q comes from the residual itself, so a small one keeps its digits.
void Pca::sum_distances(const DataView& data, double constant, double t2_weight, double q_weight,
                        std::span<double> out) const {
  using Pack = simd::Pack<double>;
  const Distances& own = distances();
  const Index cols = n_features(), count = n_components();
  check_columns(data, cols);
  check_output(out.size(), data.rows());
  const bool needs_q = q_weight != 0 && count < cols;
  const double cycles = cols + product_cycles<double>(2.0 * count * cols);
  parallel_blocks(data.rows(), lanes_per_tile<double>(cols + count), cycles, [&](Range rows) {
    const Index stride = simd::padded<double>(rows.count);
    const Scratch<double> memory((cols + count) * stride);
    const Padded<double> cells{memory.data(), stride}, scores = cells.at(cols, 0);
    load_lanes(data, rows, {0, cols}, own.origin, cells);
    panel_product<double>(components.view(), cells, stride, scores);
    if (needs_q)
      panel_product<double>(components.view().transposed(), scores, stride, cells,
                            Update::subtract);
    for (Index i = 0; i < stride; i += simd::lanes<double>) {
      Pack t2 = 0.0, q = 0.0;
      for (Index k = 0; k < count; ++k) {
        const Pack score = Pack::load(scores.row(k) + i);
        t2 = fma(score * own.precisions[k], score, t2);
      }
      for (Index j = 0; j < cols && (needs_q || count == 0); ++j) {
        q = fma(Pack::load(cells.row(j) + i), Pack::load(cells.row(j) + i), q);
      }
      fma(t2, t2_weight, fma(q, q_weight, constant)).store(cells.data + i);
    }
    if (!RowVector::Map(cells.data, rows.count).allFinite()) fail_not_finite(data);
    std::copy_n(cells.data, rows.count, &out[rows.first]);
  });
}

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
  sum_distances(data, 0, 1, 0, out);
}

void Pca::residual_q(const DataView& data, std::span<double> out) const {
  sum_distances(data, 0, 0, 1, out);
}

void Pca::log_likelihood(const DataView& data, std::span<double> out) const {
  require_density(*this);
  const Index rest = n_features() - n_components();
  const double constant = n_features() * std::log(2 * std::numbers::pi) + distances().log_units +
                          distances().log_variances +
                          (rest > 0 ? rest * std::log(noise_variance) : 0);
  sum_distances(data, -constant / 2, -0.5, rest > 0 ? -0.5 / noise_variance : 0, out);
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
