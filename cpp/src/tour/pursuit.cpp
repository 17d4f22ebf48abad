#include <cmath>
#include <numbers>
#include <numeric>

#include "base/checks.hpp"
#include "covary/pca.hpp"
#include "numeric/distributions.hpp"
#include "numeric/moments.hpp"
#include "numeric/row_map.hpp"
#include "numeric/sampling.hpp"
#include "tour/planes.hpp"
#include "tour/search.hpp"

namespace covary {
namespace {

void check_options(const PursuitOptions& options) {
  if (options.n_components != 1 && options.n_components != 2) {
    fail({"n_components must be 1 or 2; got ", options.n_components});
  }
  check_at_least("n_views", options.n_views, 1);
  check_at_least("n_init", options.n_init, 1);
  check_at_least("max_iter", options.max_iter, 1);
  check_at_least("max_samples", options.max_samples, 4);
  if (!(options.penalty >= 0 && options.penalty < 1)) fail({"penalty must be from 0 to below 1"});
}

/// Sets the model's mean and deviations.
Cloud sphere(ProjectionPursuit& model, const Matrix& cells, const Vector& weights,
             std::vector<std::int32_t> labels) {
  constexpr double least_variance = 1e-12;  // Of a standardised column: less is rounding.
  const Pca pca = fit_pca(cells, {.scale = true}, weights);
  const Index rank =
      (as_eigen(pca.explained_variance).head(pca.rank).array() > least_variance).count();
  if (rank < model.n_components()) {
    fail(ErrorKind::degenerate, {"the rows span ", rank, " dimension(s) with n_features=",
                                 cells.cols(), ", fewer than n_components=", model.n_components()});
  }
  const double to_plain = (pca.n_samples - 1) / pca.n_samples;  // Variances over n, not n - 1.
  model.mean = pca.mean;
  model.deviations = to_vector(as_eigen(pca.scale) * std::sqrt(to_plain));
  RowMatrix sphering =
      as_eigen(pca.explained_variance).head(rank).cwiseSqrt().cwiseInverse().asDiagonal() *
      as_eigen(pca.components).topRows(rank);
  const RowMatrix standardized = (as_eigen(cells).rowwise() - as_eigen(model.mean)) *
                                 as_eigen(model.deviations).cwiseInverse().asDiagonal();
  return {product(standardized, sphering.transpose()), weights, std::move(labels), sphering};
}

/// Within the plane, by the rule in the header.
RowMatrix oriented(RowMatrix basis, const RowMatrix& sphering, const RowVector& deviations,
                   std::string_view index) {
  if (index == "custom") return basis;
  if (basis.rows() == 2 && index != "posse" && !needs_labels(index)) {
    basis = principal_turn(basis * deviations.asDiagonal()).lazyProduct(basis).eval();
  }
  for (auto axis : basis.rowwise()) axis *= sign_of_largest(product(axis, sphering));
  return basis;
}

/// Replaces the values by the normal ones of the same ranks.
void normalize_ranks(Eigen::Ref<RowVector> values, const Vector& quantiles) {
  const std::vector<Index> order = rising_order(values);
  for (Index rank = 0; rank < values.size(); ++rank) values[order[rank]] = quantiles[rank];
}

}  // namespace

ProjectionPursuit fit_projection_pursuit(const DataView& data, const PursuitOptions& options,
                                         Weights weights, const LabelView& labels,
                                         const CustomIndex& custom) {
  check_training_data(data, weights);
  check_some_weight(weights);
  check_options(options);
  const bool has_labels = needs_labels(options.index);
  if (has_labels && labels.classes() < 2)
    fail({"the index '", options.index, "' needs y, with at least 2 classes"});
  if (has_labels) check_labels(labels, data.rows());
  if (custom && !weights.empty()) fail({"an index that is a function cannot take sample_weight"});
  const double count_per_weight = column_moments(data, weights).moments.count_per_weight();
  Sample sample = representative_rows(data.rows(), weights, options.max_samples, options.seed);
  const Index size = std::ssize(sample.rows);
  require_memory(40.0 * size * data.cols(), "projection pursuit", "lower max_samples");
  const bool is_whole = size == data.rows() - std::ranges::count(weights, 0.0);
  as_eigen(sample.weights) *= is_whole ? count_per_weight : size / as_eigen(sample.weights).sum();

  ProjectionPursuit model;
  model.options = options;
  model.class_sizes.resize(has_labels ? labels.classes() : 1);
  std::vector<std::int32_t> codes(size);
  for (Index i = 0; i < size; ++i) {
    model.class_sizes[codes[i] = has_labels ? labels[sample.rows[i]] : 0] += sample.weights[i];
  }
  const Cloud cloud =
      sphere(model, gather_rows(data, sample.rows), sample.weights, std::move(codes));
  model.dimension = cloud.dimension();
  const std::vector<Ascent> ascents = find_maxima(cloud, options, custom);

  const Index count = options.n_components;
  const RowVector spreads = cloud.sphering().rowwise().norm().cwiseInverse();
  const auto stack = [&](const auto& items, auto basis_of) {
    RowMatrix all(count * std::ssize(items), cloud.dimension());
    for (Index i = 0; i < std::ssize(items); ++i)
      all.middleRows(count * i, count) = basis_of(items[i]);
    return all;
  };
  const RowMatrix tops = stack(ascents, [&](const Ascent& ascent) {
    return oriented(ascent.top(), cloud.sphering(), spreads, options.index);
  });
  const RowMatrix to_columns =
      cloud.sphering() * as_eigen(model.deviations).cwiseInverse().asDiagonal();
  model.directions = to_matrix(product(tops, to_columns));
  model.trace = to_matrix(product(stack(ascents[0].bases, std::identity()), to_columns));
  model.patterns =
      to_matrix(product(RowMatrix(tops * spreads.cwiseAbs2().asDiagonal()), cloud.sphering()) *
                as_eigen(model.deviations).asDiagonal());
  for (const Ascent& ascent : ascents) model.values.push_back(ascent.value);
  model.convergence = ascents[0].convergence;
  return model;
}

struct ProjectionPursuit::Scorer : std::vector<RowMap> {};

void ProjectionPursuit::project(Index view, const DataView& data, const OutputView& out) const {
  if (view < 0 || view >= std::ssize(values)) {
    fail({"there is no view ", view, ": the model has ", values.size()});
  }
  const auto make = [&] {
    Scorer maps;
    for (Index first = 0; first < directions.rows(); first += n_components()) {
      maps.emplace_back(Origin(mean), as_eigen(directions).middleRows(first, n_components()));
    }
    return maps;
  };
  scorer_.get(make)[view].write(data, out);
}

void ProjectionPursuit::transform(const DataView& data, const OutputView& out) const {
  project(0, data, out);
}

void ProjectionPursuit::remove_structure(Index view, const DataView& data,
                                         const OutputView& out) const {
  constexpr int sweeps = 5;
  const Index rows = data.rows(), count = n_components();
  check_output(out, rows, n_features());
  RowMatrix before(count, rows);
  project(view, data, covary::view(before).transposed());
  Vector quantiles(rows);
  for (Index rank = 0; rank < rows; ++rank) quantiles[rank] = normal_quantile((rank + 0.5) / rows);
  RowMatrix after = before, turn(2, 2);
  if (count == 1) normalize_ranks(after.row(0), quantiles);
  for (int sweep = 0; sweep < sweeps && count == 2; ++sweep) {
    for (const int eighths : {0, 2, 1, 3}) {
      const double angle = eighths * std::numbers::pi / 8;
      turn << std::cos(angle), std::sin(angle), -std::sin(angle), std::cos(angle);
      after = product(turn, after);
      parallel_for(2, 200.0 * rows,
                   [&](Index axis) { normalize_ranks(after.row(axis), quantiles); });
      after = product(turn.transpose(), after);
    }
  }
  after -= before;
  out.visit([&](auto target) {
    for (Index row = 0; row < rows; ++row) {
      for (Index col = 0; col < n_features(); ++col) {
        double cell = data(row, col);
        for (Index axis = 0; axis < count; ++axis)
          cell += after(axis, row) * patterns(view * count + axis, col);
        narrow_into(target(row, col), cell);
      }
    }
  });
}

NoiseReference ProjectionPursuit::noise_reference(Index count, std::uint64_t seed,
                                                  const CustomIndex& custom) const {
  constexpr double most_rows = 1e6;
  check_at_least("the number of references", count, 5);
  if (values.empty()) fail({"the pursuit is not fitted"});
  std::vector<std::int32_t> codes;
  const double thinning = std::min(1.0, most_rows / as_eigen(class_sizes).sum());
  for (std::int32_t k = 0; k < std::ssize(class_sizes); ++k) {
    codes.insert(codes.end(), std::lround(class_sizes[k] * thinning), k);
  }
  const Index rows = std::ssize(codes), cols = options.index == "pda" ? n_features() : dimension;
  NoiseReference result{Vector(count), {}};
  parallel_for(count, custom ? 0 : 1e6, [&](Index i) {
    Random random = Random::stream(seed, i);
    Matrix noise(rows, cols);
    fill_normal(random, {noise.data(), static_cast<std::size_t>(rows * cols)});
    PursuitOptions same = options;
    same.seed = random.bits();
    same.n_views = 1;
    same.max_samples = std::max<Index>(rows, 4);
    result.values[i] =
        fit_projection_pursuit(noise, same, {}, {codes, std::ssize(class_sizes)}, custom).values[0];
  });
  const double center = as_eigen(result.values).mean();
  const double deviation =
      (as_eigen(result.values).array() - center).matrix().norm() / std::sqrt(count - 1);
  const double scale =
      std::max(deviation * std::sqrt(6.0) / std::numbers::pi, 1e-9 * std::abs(center) + 1e-300);
  for (const double value : values) {
    result.p_values.push_back(
        -std::expm1(-std::exp((center - value) / scale - std::numbers::egamma)));
  }
  return result;
}

void ProjectionPursuit::validate() const {
  check_options(options);
  const Index rows = std::ssize(values) * n_components(), cols = n_features();
  require_intact(rows > 0 && cols > 0 && directions.rows() == rows && directions.cols() == cols &&
                     patterns.rows() == rows && patterns.cols() == cols && trace.cols() == cols &&
                     std::ssize(deviations) == cols,
                 "views");
  require_intact(!class_sizes.empty() && (as_eigen(class_sizes).array() >= 0).all() &&
                     dimension >= n_components() && dimension <= cols,
                 "sizes");
}

}  // namespace covary
