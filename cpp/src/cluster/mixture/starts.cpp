#include "cluster/mixture/starts.hpp"

#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "covary/kmeans.hpp"
#include "numeric/distributions.hpp"
#include "numeric/eigen/symmetric.hpp"
#include "numeric/missing.hpp"
#include "numeric/nearest.hpp"

namespace covary {
namespace {

using Labels = std::vector<std::int32_t>;

/// The first pass finds the means, around which the second loses no digits.
Gaussians moments_of_groups(const MixtureProblem& problem, const WeightedRows& rows,
                            const std::int32_t* labels, Index count, Gather gather) {
  const RowMatrix anchors = problem.means.replicate(count, 1);
  return moments_by_label(rows, labels,
                          moments_by_label(rows, labels, anchors, Gather::variances).means, gather);
}

Gaussians from_pilot(const MixtureProblem& problem, const Labels& labels, Index count,
                     Gather gather) {
  return moments_of_groups(problem, problem.pilot().weighted(), labels.data(), count, gather);
}

/// By k-means of the pilot rows in other `coordinates`.
Gaussians groups_in(const MixtureProblem& problem, const RowMatrix& coordinates, Index count,
                    Gather gather, Random& random) {
  const KMeansOptions options{.n_clusters = count, .max_iter = 30, .seed = random.bits()};
  const KMeans found = fit_kmeans(view(coordinates), options, problem.pilot().weights);
  return from_pilot(problem, found.labels, count, gather);
}

Labels pilot_labels(const MixtureProblem& problem, std::span<const std::int32_t> labels) {
  Labels found;
  for (const Index row : problem.pilot().rows) found.push_back(labels[row]);
  return found;
}

/// Less a constant, for covariances that borrow a little of the columns' variances.
double classification_likelihood(const MixtureProblem& problem, Gaussians groups) {
  double total = 0;
  for (Index k = 0; k < groups.count(); ++k) {
    const double size = groups.weights[k];
    if (size <= groups.side()) return -infinity;
    groups.variances(k) += 1e-9 * problem.variances;
    const auto root = inverse_root(groups.covariance(k));
    total += root ? size * (std::log(size) - log_determinant(*root) / 2) : -infinity;
  }
  return total;
}

Gaussians kmeans_start(const MixtureProblem& problem, const KMeansOptions& options, Gather gather,
                       Random& random) {
  const Index count = options.n_clusters;
  Labels labels;
  bool is_whole = true;
  Gaussians start = by_completeness(
      problem.data,
      [&] {
        KMeans found = fit_kmeans(problem.data, options, problem.weights);
        labels = std::move(found.labels);
        return moments_by_label(problem, labels.data(), as_eigen(found.centers), gather);
      },
      [&] {
        is_whole = false;
        const WeightedRows rows = problem.pilot().weighted();
        return from_pilot(problem, fit_kmeans(rows.data, options, rows.weights).labels, count,
                          gather);
      });

  // k-means sees only the columns in the largest units, so then standardised ones get a try too.
  constexpr double most_even = 10;
  if (count == 1 || problem.variances.maxCoeff() < most_even * problem.variances.minCoeff()) {
    return start;
  }
  Gaussians other = standardized_start(problem, count, gather, random);
  const bool is_sampled = is_whole && std::ssize(problem.pilot().rows) < problem.usable_rows;
  const double own = classification_likelihood(
      problem,
      is_sampled ? from_pilot(problem, pilot_labels(problem, labels), count, gather) : start);
  return classification_likelihood(problem, other) > own + 1e-9 * problem.n_samples ? other : start;
}

/// Groups of many random rows are all alike, and EM barely moves from them.
Gaussians random_start(const MixtureProblem& problem, Index count, Gather gather, Random& random) {
  const MixtureProblem::Pilot& pilot = problem.pilot();
  const Index rows = pilot.cells.rows();
  const Index each = 10 + (gather == Gather::covariances ? 2 * problem.cols() : 0);
  std::vector<Index> order(rows);
  std::iota(order.begin(), order.end(), 0);
  Labels labels(rows);
  Vector weights(rows);
  for (Index i = 0; i < std::min(rows, each * count); ++i) {
    std::swap(order[i], order[i + random.below(rows - i)]);
    labels[order[i]] = static_cast<std::int32_t>(i % count);
    weights[order[i]] = pilot.weights[order[i]];
  }
  const WeightedRows few{pilot.cells, weights, problem.n_samples / as_eigen(weights).sum()};
  return moments_of_groups(problem, few, labels.data(), count, gather);
}

}  // namespace

Gaussians draw_start(const MixtureProblem& problem, Index count, MixtureStart kind, Gather gather,
                     Random& random) {
  if (kind == MixtureStart::random) return random_start(problem, count, gather, random);
  if (kind == MixtureStart::agglomerative) {
    return Agglomeration(problem, small_groups(problem, count, gather, random)).reduce_to(count);
  }
  KMeansOptions options{.n_clusters = count, .seed = random.bits()};
  if (kind == MixtureStart::random_rows) options.seeding = KMeansSeeding::random;
  if (kind != MixtureStart::kmeans) options.max_iter = 1;
  return kmeans_start(problem, options, gather, random);
}

Gaussians standardized_start(const MixtureProblem& problem, Index count, Gather gather,
                             Random& random) {
  return groups_in(problem, problem.pilot().standardized, count, gather, random);
}

Gaussians start_from_labels(const MixtureProblem& problem, std::span<const std::int32_t> labels,
                            Index count, Gather gather) {
  check_labels({labels, count}, problem.data.rows());
  Gaussians start = has_nan(problem.data)
                        ? from_pilot(problem, pilot_labels(problem, labels), count, gather)
                        : moments_of_groups(problem, problem, labels.data(), count, gather);
  for (Index k = 0; k < count; ++k) {
    if (start.weights[k] == 0) fail({"the starting labels give component ", k, " no row"});
  }
  return start;
}

Gaussians start_from_means(const MixtureProblem& problem, const RowMatrix& means, Gather gather) {
  const MixtureProblem::Pilot& pilot = problem.pilot();
  Labels labels(pilot.rows.size());
  NearestCenter(means, NearestCenter::factor_for(means)).find_all(pilot.cells, {labels.data()});
  Gaussians start = from_pilot(problem, labels, means.rows(), gather);
  // A mean that few rows are nearest to has not collapsed, and starts as wide as the others.
  const RowMatrix pooled = start.pooled();
  for (Index k = 0; k < start.count(); ++k) {
    if (std::ranges::count(labels, k) > start.side() + 6) continue;
    start.covariance(k) = pooled;
    start.weights[k] = std::max(start.weights[k], problem.n_samples / start.count() / 2);
  }
  return start;
}

Gaussians small_groups(const MixtureProblem& problem, Index most_count, Gather gather,
                       Random& random, double power) {
  constexpr Index spare_groups = 24, least_size = 4;
  const MixtureProblem::Pilot& pilot = problem.pilot();
  const auto most = std::min<double>(problem.n_samples / least_size + 1e-6, pilot.rows.size());
  const Index count = std::clamp(static_cast<Index>(most), most_count, most_count + spare_groups);
  if (power == 1 || gather != Gather::covariances) {
    return standardized_start(problem, count, gather, random);
  }
  const RowMatrix weighted = as_eigen(pilot.weights).asDiagonal() * pilot.standardized;
  const Eigenpairs axes = symmetric_eigen(view(product(pilot.standardized.transpose(), weighted)));
  const RowVector shares = axes.values / std::max(axes.values.maxCoeff(), epsilon);
  const RowVector factors = shares.cwiseMax(1e-10).array().pow((power - 1) / 2);
  const RowMatrix turned = factors.asDiagonal() * axes.vectors;
  return groups_in(problem, product(pilot.standardized, turned.transpose()), count, gather, random);
}

Gaussians split_start(const MixtureProblem& problem, const Gaussians& groups, Index k,
                      Random* random) {
  constexpr int power_steps = 20;
  RowVector direction(problem.cols());
  Random fixed(0);
  fill_normal(random ? *random : fixed,
              {direction.data(), static_cast<std::size_t>(direction.size())});
  direction.array() /= problem.variances.array().sqrt();
  for (int step = 0; step < power_steps && !random; ++step) {
    direction = groups.is_diagonal() ? RowVector(direction.cwiseProduct(groups.variances(k)))
                                     : RowVector(product(direction, groups.covariance(k)));
    direction.array() /= problem.variances.array();
    direction *= unit_factor(direction.cwiseAbs().maxCoeff());
  }
  return groups.split(k, direction);
}

}  // namespace covary
