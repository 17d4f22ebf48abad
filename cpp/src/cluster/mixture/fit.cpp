#include <cmath>

#include "base/checks.hpp"
#include "cluster/mixture/genetic.hpp"
#include "cluster/mixture/starts.hpp"
#include "covary/chunks.hpp"

namespace covary {
namespace {

void check_shape(std::string_view name, const Matrix& given, Index rows, Index cols) {
  if (given.empty()) return;
  if (given.rows() != rows || given.cols() != cols) {
    fail({name, " is ", given.rows(), " x ", given.cols(), ", but must be ", rows, " x ", cols});
  }
  check_finite(given, name);
}

void check_options(const MixtureProblem& problem, const MixtureOptions& options,
                   const Family& family) {
  const Index count = options.n_components, cols = problem.cols();
  const bool is_full = !family.model.is_diagonal();
  check_at_least("n_components", count, 1);
  check_at_least("n_init", options.n_init, 1);
  check_at_least("max_iter", options.max_iter, 0);
  check_at_least("tol", options.tol, 0);
  check_at_least("reg_covar", options.ridge, 0);
  problem.check_room(count, is_full, options.algorithm == MixtureAlgorithm::genetic ? 100 : 12);
  check_shape("means_init", options.means, count, cols);
  check_shape("precisions_init", options.precisions, is_full ? count * cols : count, cols);
  const auto weights = as_eigen(options.weights);
  if (weights.size() > 0 && (weights.size() != count || !(weights.array() > 0).all() ||
                             !(std::abs(weights.sum() - 1) < 1e-4))) {
    fail({"weights_init must be ", count, " positive numbers that sum to 1"});
  }
}

/// `components`, with whatever the options give in their place.
Gaussians with_given(Gaussians components, const MixtureOptions& options) {
  if (!options.means.empty()) components.means = as_eigen(options.means);
  if (!options.weights.empty() && !options.equal_proportions) {
    components.weights = as_eigen(options.weights);
  }
  const Index side = components.side();
  for (Index k = 0; k < components.count() && !options.precisions.empty(); ++k) {
    const auto precision = as_eigen(options.precisions).middleRows(k * side, side);
    const auto root = inverse_root(precision);
    if (!root || (side > 1 && !precision.isApprox(precision.transpose(), 1e-5))) {
      fail({"precisions_init is not symmetric and positive definite for component ", k});
    }
    components.covariance(k) = inverse_from(*root);
  }
  return components;
}

Climb climb_from(const MixtureProblem& problem, const MixtureOptions& options, const Family& family,
                 MixtureStart kind, Index number, bool gives_up) {
  const Index count = options.n_components;
  Random random = Random::stream(options.seed, number);
  Climb climb(
      problem, family,
      !options.labels.empty()  ? start_from_labels(problem, options.labels, count, family.gather())
      : !options.means.empty() ? start_from_means(problem, as_eigen(options.means), family.gather())
                               : draw_start(problem, count, kind, family.gather(), random),
      gives_up);
  const bool has_given =
      !options.means.empty() || !options.weights.empty() || !options.precisions.empty();
  if (has_given && !climb.has_failed()) climb.replace(with_given(climb.components(), options));
  climb.run(family.hard ? options.tol / 1000 : options.tol, options.max_iter);
  return climb;
}

Climb best_climb(const MixtureProblem& problem, const MixtureOptions& options,
                 const Family& family) {
  const bool is_fixed =
      !options.labels.empty() || !options.means.empty() || options.n_components == 1;
  const Index runs = is_fixed ? 1 : options.n_init;
  // Runs on small data go side by side; on large data, in turn, each with all the threads.
  constexpr Index most_small_cells = 1 << 18, most_together = 8;
  const bool is_small = !problem.chunks && problem.data.rows() * problem.cols() <= most_small_cells;
  std::optional<Climb> best;
  for_each_block({0, runs}, is_small ? most_together : 1, [&](Range batch) {
    std::vector<std::optional<Climb>> found(batch.count);
    parallel_for(batch.count, 1e6, [&](Index i) {
      found[i] = climb_from(problem, options, family, options.start, batch.first + i,
                            best && !best->has_collapsed());
    });
    for (auto& climb : found) {
      if (!best || climb->beats(*best)) best = std::move(climb);
    }
  });

  // Where most components collapse the data is to blame, and otherwise perhaps the start.
  constexpr Index rescues = 4;
  for (Index i = 0; i < rescues && !is_fixed && best->has_collapsed() &&
                    2 * std::ssize(best->collapsed()) <= options.n_components;
       ++i) {
    const MixtureStart kind = i % 2 ? MixtureStart::random : MixtureStart::random_rows;
    Climb climb = climb_from(problem, options, family, kind, runs + i, true);
    if (climb.beats(*best)) best = std::move(climb);
  }
  return std::move(*best);
}

/// On large data the population lives on a sample, and only its best sees all the rows.
Climb genetic_climb(const MixtureProblem& problem, Climb first, const MixtureOptions& options) {
  const Index most_rows = 10'000 + 50 * options.n_components * first.components().side();
  if (problem.usable_rows <= most_rows) return evolve(problem, std::move(first), options);
  const Sample sample = representative_rows(problem.data.rows(), problem.weights, most_rows);
  const Matrix cells = gather_rows(problem.data, sample.rows);
  const MixtureProblem part(cells, {});
  const double tol = options.tol / 1000;
  Climb founder(part, first.family(), first.expectation().moments);
  const Climb winner = evolve(part, founder.run(tol, options.max_iter), options);
  Gaussians start = winner.expectation().moments;
  start.weights *= problem.n_samples / part.n_samples;
  Climb climb(problem, first.family(), std::move(start));
  return climb.run(tol, options.max_iter).beats(first) ? climb : first;
}

GaussianMixture fit(const MixtureProblem& problem, const MixtureOptions& options) {
  const Family family{CovarianceModel(options.covariance_model),
                      options.algorithm != MixtureAlgorithm::em, options.equal_proportions,
                      options.ridge};
  check_options(problem, options, family);
  Climb best = best_climb(problem, options, family);
  if (options.max_iter == 0) return best.model();
  if (options.algorithm == MixtureAlgorithm::genetic && options.n_components > 1) {
    best = genetic_climb(problem, std::move(best), options);
  }
  return best.maximize().model();
}

}  // namespace

GaussianMixture fit_gaussian_mixture(const DataView& data, const MixtureOptions& options,
                                     Weights weights) {
  return fit({data, weights}, options);
}

GaussianMixture fit_gaussian_mixture(const Chunks& chunks, const MixtureOptions& options) {
  if (options.algorithm == MixtureAlgorithm::genetic || !options.labels.empty()) {
    fail({"the genetic search, and a start from labels, need all the rows at once; fit to a ",
          "sample, and give its means as the start"});
  }
  return fit(MixtureProblem(chunks), options);
}

}  // namespace covary
