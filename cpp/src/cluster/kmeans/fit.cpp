#include <cmath>
#include <limits>

#include "base/checks.hpp"
#include "cluster/kmeans/lloyd.hpp"
#include "cluster/kmeans/seeding.hpp"
#include "covary/kmeans.hpp"

namespace covary {
namespace {

void check_arguments(const Problem& problem, const KMeansOptions& options) {
  const DataView& data = problem.data;
  const Index clusters = options.n_clusters;
  check_training_data(data, problem.weights);
  check_kmeans_options(options, data.cols());
  if (!problem.earlier) {
    check_some_weight(problem.weights);
    const Index rows = data.rows() - std::ranges::count(problem.weights, 0.0);
    check_enough_rows(rows, clusters, rows < data.rows());
  }
  constexpr double copies_of_centers = 48;  // The chunks' sums, and the seeding sample.
  require_memory(
      16.0 * data.rows() +
          8 * std::min<double>(copies_of_centers * clusters, 16 * clusters + data.rows()) *
              data.cols(),
      "k-means", "use partial_fit on chunks, or fewer clusters");
}

struct Run {
  KMeans model;
  double root_inertia = std::numeric_limits<double>::infinity();
};

Run run_once(const Problem& problem, const KMeansOptions& options, const Matrix* start,
             Random random, bool end_on_means) {
  const Index clusters = options.n_clusters;
  const Seeds seeds = start ? Seeds{as_eigen(*start), INFINITY}
                            : draw_seeds(problem, clusters, options.seeding, random);
  Lloyd lloyd(problem, clusters);
  if (lloyd.start(seeds.centers, seeds.reach) > most_unseen / clusters) {
    lloyd.start(redraw_seeds(problem, seeds.centers, random), INFINITY);
  }
  return {lloyd.run(options, end_on_means), lloyd.root_inertia()};
}

KMeans best_run(const Problem& problem, const KMeansOptions& options, bool end_on_means) {
  check_arguments(problem, options);
  const Index runs = options.starts.empty() ? options.n_init : std::ssize(options.starts);
  // Runs on small data go side by side; on large data, in turn, each with all the threads.
  constexpr Index most_small_cells = 1 << 20, most_together = 16;
  const Index cells = problem.data.rows() * problem.data.cols();
  const Index together = cells <= most_small_cells ? std::min(runs, most_together) : 1;

  Random seeds(options.seed);
  Run best;
  for_each_block({0, runs}, together, [&](Range batch) {
    std::vector<Run> results(batch.count);
    const std::uint64_t batch_seed = seeds.bits();
    parallel_for(batch.count, (20.0 * cells + 1e4) * batch.count, [&](Index i) {
      const Matrix* start = options.starts.empty() ? nullptr : &options.starts[batch.first + i];
      results[i] = run_once(problem, options, start, Random(batch_seed + i).split(), end_on_means);
    });
    for (Run& result : results) {
      if (result.root_inertia < best.root_inertia * (1 - inertia_tie)) best = std::move(result);
    }
  });
  return std::move(best.model);
}

}  // namespace

void check_kmeans_options(const KMeansOptions& options, Index cols) {
  check_at_least("n_clusters", options.n_clusters, 1);
  check_at_least("n_init", options.n_init, 1);
  check_at_least("max_iter", options.max_iter, 1);
  check_at_least("tol", options.tol, 0);
  for (const Matrix& start : options.starts) {
    if (start.rows() != options.n_clusters || start.cols() != cols) {
      fail({"init is ", start.rows(), " x ", start.cols(),
            ", but must be n_clusters x n_features, ", options.n_clusters, " x ", cols});
    }
    check_finite(start, "init");
  }
}

void check_enough_rows(Index usable_rows, Index clusters, bool has_zero_weights) {
  if (usable_rows < clusters) {
    fail({"n_samples=", usable_rows, " should be >= n_clusters=", clusters,
          has_zero_weights ? "; rows of zero weight do not count" : ""});
  }
}

KMeans fit_kmeans(const DataView& data, const KMeansOptions& options, Weights weights) {
  constexpr Index least_cols = 16, most_cells = 1 << 23;  // A run may copy larger data later.
  const bool copies =
      is_column_major(data) && data.cols() >= least_cols && data.rows() * data.cols() <= most_cells;
  RowMajorCopy copy;
  return best_run({copies ? copy.take(data) : data, weights}, options, false);
}

KMeans partial_fit_kmeans(const KMeans& earlier, const DataView& chunk,
                          const KMeansOptions& options, Weights weights) {
  if (earlier.centers.empty()) return best_run({chunk, weights}, options, true);
  check_columns(chunk, earlier.n_features());
  if (options.n_clusters != earlier.n_clusters()) {
    fail({"n_clusters=", options.n_clusters, ", but the model has ", earlier.n_clusters(),
          " clusters; call fit to start afresh"});
  }
  KMeansOptions continued = options;
  continued.starts = {earlier.centers};
  return best_run({chunk, weights, &earlier}, continued, true);
}

}  // namespace covary
