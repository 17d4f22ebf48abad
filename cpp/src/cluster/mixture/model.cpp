#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "cluster/mixture/climb.hpp"
#include "numeric/distributions.hpp"
#include "numeric/softmax.hpp"

namespace covary {
namespace {

/// Calls `finish(rows, scores, spare)` in parallel, with the log of each weight times its density.
template <class Finish>
void for_each_tile(const Density& density, const DataView& data, Finish finish) {
  density.for_each_tile(data, [&](Range rows, Padded<double> scores, bool) {
    finish(rows, scores, scores.row(density.count()));
  });
}

}  // namespace

struct GaussianMixture::Scorer : Density {};

const GaussianMixture::Scorer& GaussianMixture::scorer() const {
  return scorer_.get([&] {
    if (means.empty()) fail({"the mixture is not fitted"});
    const Gaussians components{as_eigen(weights), as_eigen(means), as_eigen(covariances)};
    auto roots = inverse_roots(components);
    require_intact(roots.has_value(), "covariances");
    return Scorer{{components, std::move(*roots)}};
  });
}

Index GaussianMixture::n_parameters() const {
  return CovarianceModel(covariance_model)
      .parameters(n_components(), n_features(), equal_proportions);
}

Matrix GaussianMixture::precision_roots() const {
  return to_matrix(scorer().roots());
}

Matrix GaussianMixture::precisions() const {
  Matrix result = precision_roots();
  for (Index k = 0, side = result.rows() / n_components(); k < n_components(); ++k) {
    as_eigen(result).middleRows(k * side, side) = inverse_from(scorer().root(k));
  }
  return result;
}

void GaussianMixture::predict(const DataView& data, std::span<std::int32_t> out) const {
  check_output(out.size(), data.rows());
  for_each_tile(scorer(), data, [&](Range rows, Padded<double> scores, double* spare) {
    find_tops<double>(scores, n_components(), rows.count, spare, &out[rows.first]);
  });
}

void GaussianMixture::predict_proba(const DataView& data, const OutputView& out) const {
  check_output(out, data.rows(), n_components());
  for_each_tile(scorer(), data, [&](Range rows, Padded<double> scores, double*) {
    to_probabilities(scores, n_components(), rows.count);
    store_lanes<double>(scores, rows, out);
  });
}

void GaussianMixture::uncertainty(const DataView& data, std::span<double> out) const {
  check_output(out.size(), data.rows());
  for_each_tile(scorer(), data, [&](Range rows, Padded<double> scores, double* tops) {
    const Scratch<std::int32_t> likeliest(rows.count);
    to_probabilities(scores, n_components(), rows.count);
    find_tops<double>(scores, n_components(), rows.count, tops, likeliest.data());
    for (Index i = 0; i < rows.count; ++i) out[rows.first + i] = 1 - tops[i];
  });
}

void GaussianMixture::log_density(const DataView& data, std::span<double> out) const {
  check_output(out.size(), data.rows());
  for_each_tile(scorer(), data, [&](Range rows, Padded<double> scores, double* logs) {
    to_probabilities(scores, n_components(), rows.count, true, logs);
    std::copy_n(logs, rows.count, &out[rows.first]);
  });
}

MixtureLikelihood GaussianMixture::likelihood_of(const DataView& data, Weights row_weights,
                                                 std::span<std::int32_t> out) const {
  const Density& density = scorer();
  check_columns(data, n_features());
  check_training_data(data, row_weights);
  check_some_weight(row_weights);
  if (!out.empty()) check_output(out.size(), data.rows());
  double total = row_weights.empty() ? data.rows() : 0;
  for (const double weight : row_weights) total += weight;
  const double n_samples = observations(total, data.rows() - std::ranges::count(row_weights, 0.0));
  const Expectation found = expect({data, row_weights, n_samples / total}, density, false,
                                   Gather::nothing, out.empty() ? nullptr : out.data());
  return likelihood_from(found, n_samples,
                         {CovarianceModel(covariance_model), false, equal_proportions},
                         n_components(), n_features());
}

void GaussianMixture::sample(std::uint64_t seed, const OutputView& rows,
                             std::span<std::int32_t> components) const {
  constexpr Index block_rows = 64;
  const Density& density = scorer();
  const Index cols = n_features();
  check_output(rows, std::ssize(components), cols);
  Vector edges(weights.size());
  std::partial_sum(weights.begin(), weights.end(), edges.begin());
  std::vector<Index> sizes(weights.size());
  Random chooser(seed);
  for (Index i = 0; i < rows.rows(); ++i) {
    ++sizes[std::upper_bound(edges.begin(), edges.end() - 1, chooser.uniform()) - edges.begin()];
  }
  for (Index k = 0, first = 0; k < n_components(); first += sizes[k++]) {
    std::fill_n(components.begin() + first, sizes[k], static_cast<std::int32_t>(k));
    // A covariance times its inverse root is a root of it.
    const Index side = covariances.rows() / n_components();
    const auto covariance = as_eigen(covariances).middleRows(k * side, side);
    const RowMatrix root = side == 1 ? RowMatrix(covariance.cwiseSqrt())
                                     : product(density.root(k).transpose(), covariance);
    parallel_blocks(sizes[k], block_rows, (15.0 + side / 8) * cols, [&](Range block) {
      Random random = Random::stream(seed, first + block.first);
      RowMatrix draws(block.count, cols);
      fill_normal(random, {draws.data(), static_cast<std::size_t>(draws.size())});
      draws = side == 1 ? RowMatrix(draws * root.row(0).asDiagonal()) : product(draws, root);
      rows.visit([&](auto target) {
        for (Index i = 0; i < block.count; ++i) {
          for (Index j = 0; j < cols; ++j) {
            narrow_into(target(first + block.first + i, j), means(k, j) + draws(i, j));
          }
        }
      });
    });
  }
}

void GaussianMixture::validate() const {
  const Index count = n_components(), cols = n_features();
  const Index side = CovarianceModel(covariance_model).is_diagonal() ? 1 : cols;
  require_intact(!means.empty() && std::ssize(weights) == count &&
                     (as_eigen(weights).array() > 0).all() &&
                     std::abs(as_eigen(weights).sum() - 1) < 1e-6 &&
                     covariances.rows() == count * side && covariances.cols() == cols,
                 "components");
  const auto are_below = [](const auto& places, Index end) {
    return std::ranges::all_of(places, [&](Index place) { return place >= 0 && place < end; });
  };
  require_intact(
      are_below(labels, count) && are_below(collapsed, count) && are_below(constant_columns, cols),
      "labels");
  scorer();
}

void MixtureSearch::validate() const {
  GaussianMixture::validate();
  for (const Matrix* table : {&bic, &icl}) {
    require_intact(table->rows() == std::ssize(counts) &&
                       table->cols() == std::ssize(covariance_models) &&
                       table->rows() * table->cols() == std::ssize(failures),
                   "table of fits");
  }
}

}  // namespace covary
