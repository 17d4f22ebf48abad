#include <cmath>

#include "base/checks.hpp"
#include "base/random.hpp"
#include "covary/cluster_quality.hpp"
#include "covary/kmeans.hpp"
#include "covary/pca.hpp"
#include "numeric/dense.hpp"

namespace covary {
namespace {

RowVector log_inertias(const DataView& data, const GapOptions& options, Random& random) {
  RowVector result(std::ssize(options.counts));
  for (Index i = 0; i < result.size(); ++i) {
    const Index count = options.counts[i];
    const KMeansOptions each{
        .n_clusters = count, .n_init = count > 1 ? options.n_init : 1, .seed = random.bits()};
    result[i] = std::log(fit_kmeans(data, each).inertia());
  }
  return result;
}

/// k-means does not care how the box is turned, so the reference rows stay in its coordinates.
RowVector box_sides(const DataView& data) {
  const Pca pca = fit_pca(data);
  if (pca.rank == 0) fail(ErrorKind::degenerate, {"all the rows are equal, so there is no gap"});
  Matrix scores(data.rows(), pca.n_components());
  pca.transform(data, scores);
  const auto cells = as_eigen(scores).leftCols(pca.rank);
  return cells.colwise().maxCoeff() - cells.colwise().minCoeff();
}

}  // namespace

GapStatistic gap_statistic(const DataView& data, const GapOptions& options) {
  const std::vector<Index>& counts = options.counts;
  check_training_data(data, {});
  check_at_least("n_references", options.n_references, 2);
  if (counts.empty() || counts[0] < 1 || counts.back() >= data.rows() ||
      std::ranges::adjacent_find(counts, std::greater_equal()) != counts.end()) {
    fail({"n_clusters must list rising counts, from 1 to below n_samples=", data.rows()});
  }
  const double cells = 1.0 * data.rows() * data.cols();
  require_memory(8 * cells, "the gap statistic", "use a sample of the rows");
  const RowVector sides = box_sides(data);
  Random own(options.seed);
  const RowVector observed = log_inertias(data, options, own);

  constexpr double most_small_cells = 1 << 20;  // Larger references take turns, to save memory.
  RowMatrix expected(options.n_references, observed.size());
  parallel_for(expected.rows(), cells <= most_small_cells ? 1e6 : 0, [&](Index i) {
    Random random = Random::stream(options.seed, i);
    RowMatrix rows(data.rows(), sides.size());
    for (Index row = 0; row < rows.rows(); ++row) {
      for (Index col = 0; col < rows.cols(); ++col) rows(row, col) = sides[col] * random.uniform();
    }
    expected.row(i) = log_inertias(view(rows), options, random);
  });
  if (!expected.allFinite()) fail({"the sums of squares underflow; rescale the data"});

  const RowVector means = expected.colwise().mean(), gap = means - observed;
  const RowVector errors = (expected.rowwise() - means).colwise().norm() *
                           (std::sqrt(expected.rows() + 1.0) / expected.rows());
  Index chosen = 0;
  while (chosen + 1 < gap.size() && gap[chosen] < gap[chosen + 1] - errors[chosen + 1]) ++chosen;
  return {counts[chosen], to_vector(gap), to_vector(errors), to_vector(observed)};
}

}  // namespace covary
