// k-means of rows in chunks. No chunk keeps anything between passes, so any may be computed anew.
#include <cmath>

#include "base/checks.hpp"
#include "base/random.hpp"
#include "chunks/messages.hpp"
#include "cluster/kmeans/lloyd.hpp"

namespace covary {
namespace {

constexpr std::string_view overflows = "the arithmetic overflows";

[[noreturn]] void fail_without_place() {
  fail({overflows, "; rescale the data"});
}

/// An overflow names no row, since the sample's rows are not numbered as the user's are.
KMeans fit_sample(const Sums& sample, const KMeansOptions& options) {
  try {
    return fit_kmeans(sample.cells, options, sample.sample_weights());
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(overflows)) fail_without_place();
    throw;
  }
}

/// The clusters of the rows that are nearest to each of some centres.
class ChunkedLloyd {
 public:
  ChunkedLloyd(const Chunks& chunks, const Matrix& centers, double reach = 0)
      : chunks_(&chunks),
        question_{.groups = {.means = centers},
                  .factor = NearestCenter::factor_for(as_eigen(centers))} {
    question_.reach = reach;
    assign();
  }

  const Sums& sums() const { return sums_; }

  /// Half by weight and half by squared distance (Bachem, Lucic and Krause 2017).
  Sums importance_sample(const Vector& weights, Index count, Random& random) const {
    Question question = question_;
    question.task = Question::sample;
    question.count = count;
    question.seed = static_cast<Index>(random.bits());
    question.per_square = as_eigen(weights).sum() / sums_.total();
    question.masses = to_vector(as_eigen(weights) + question.per_square * as_eigen(sums_.totals));
    return ask(*chunks_, question);
  }

  KMeans run(const KMeansOptions& options) {
    check_enough_rows(sums_.rows, options.n_clusters, false);
    fill_empty_clusters();
    Gaussians all = clusters_;
    for (Index k = 1; k < all.count(); ++k) all.absorb(0, k);
    const double factor = question_.factor, variance = all.covariance(0).mean();
    const double small_shift = options.tol * variance;
    const double rounding = std::pow(64 * epsilon, 2) * all.count() * all.cols() *
                            (variance + all.means.row(0).cwiseAbs2().maxCoeff());
    KMeans model;
    model.convergence = iterate_lloyd(options, small_shift, [&] {
      const double shift = shifts().sum();
      const RowVector sizes = clusters_.weights;
      as_eigen(question_.groups.means) = clusters_.means / factor;
      assign();
      const bool has_moved = sizes != clusters_.weights || shifts().sum() > rounding;
      return LloydStep{shift, has_moved, fill_empty_clusters(), false,
                       sums_.total() / factor / factor};
    });
    const RowVector spreads = clusters_.covariances.rowwise().sum().transpose() + shifts();
    model.centers = question_.groups.means;
    model.cluster_weights = to_vector(clusters_.weights);
    model.within_ss = to_vector(clusters_.weights.cwiseProduct(spreads) / factor / factor);
    model.total_ss = all.weights[0] * all.covariance(0).sum() / factor / factor;
    model.distinct_centers = all.count();
    if (!std::isfinite(model.total_ss + model.inertia())) fail_without_place();
    return model;
  }

 private:
  void assign() {
    question_.task = Question::assign;
    sums_ = ask(*chunks_, question_);
    clusters_ = sums_.groups.gaussians();
  }

  /// The squared distance from each centre to its cluster's mean.
  RowVector shifts() const {
    return (clusters_.means - as_eigen(question_.groups.means) * question_.factor)
        .rowwise()
        .squaredNorm();
  }

  /// Puts the centre of each empty cluster on the row that is farthest from any centre.
  bool fill_empty_clusters() {
    bool is_repaired = false;
    for (; (clusters_.weights.array() == 0).any(); is_repaired = true, assign()) {
      question_.task = Question::farthest;
      for (Index k = 0; k < clusters_.count(); ++k) {
        if (clusters_.weights[k] > 0) continue;
        const Sums found = ask(*chunks_, question_);
        Index farthest;
        if (as_eigen(found.cell_weights).maxCoeff(&farthest) == 0) {
          fail({"X has fewer distinct rows than n_clusters=", clusters_.count()});
        }
        as_eigen(question_.groups.means).row(k) = as_eigen(found.cells).row(farthest);
      }
    }
    return is_repaired;
  }

  const Chunks* chunks_;
  Question question_;
  Sums sums_;
  Gaussians clusters_;  ///< Times the factor. Only the sum of a cluster's variances has a meaning.
};

/// Starts from k-means of a sample, unless the other rows show that it has missed a group.
ChunkedLloyd seeded(const Chunks& chunks, const Sums& weighed, const Sums& sample,
                    KMeansOptions options, Random& random) {
  const auto centers_of = [&](const Sums& rows) {
    options.seed = random.bits();
    return fit_sample(rows, options).centers;
  };
  options.n_init = 1;
  const Matrix centers = centers_of(sample);
  std::vector<std::int32_t> labels(sample.cells.rows());
  Eigen::RowVectorXf distances(sample.cells.rows());
  const double factor = NearestCenter::factor_for(as_eigen(centers));
  NearestCenter(as_eigen(centers), factor)
      .find_all(sample.cells, {labels.data(), distances.data()});
  ChunkedLloyd lloyd(chunks, centers, distances.cwiseMin(1e38f).maxCoeff() / factor);
  if (lloyd.sums().beyond <= most_unseen / options.n_clusters * lloyd.sums().total()) return lloyd;
  return {chunks, centers_of(lloyd.importance_sample(weighed.totals, sample.cells.rows(), random))};
}

}  // namespace

void answer_assign(const Question& question, const Chunk& chunk, Sums& sums) {
  const RowMatrix centers = as_eigen(question.groups.means);
  Lloyd lloyd({chunk.data, chunk.weights}, centers.rows());
  const double share_beyond =
      lloyd.start(centers, question.reach > 0 ? question.reach : INFINITY, question.factor);
  const Partition& found = lloyd.partition();
  Gaussians clusters{found.weights(), found.means() * question.factor,
                     RowMatrix::Zero(centers.rows(), centers.cols())};
  const RowVector squares = found.squares_about(found.means());
  for (Index k = 0; k < centers.rows(); ++k) {
    if (clusters.weights[k] > 0) clusters.covariances(k, 0) = squares[k] / clusters.weights[k];
  }
  sums.groups = Groups::of(clusters);
  sums.totals = {found.squares_about(centers).sum()};
  sums.beyond = share_beyond * sums.totals[0];
}

KMeans fit_kmeans(const Chunks& chunks, const KMeansOptions& options) {
  check_kmeans_options(options, chunks.cols);
  std::optional<KMeans> best;
  const auto keep_if_better = [&](ChunkedLloyd lloyd) {
    KMeans model = lloyd.run(options);
    if (!best || model.inertia() < best->inertia() * (1 - inertia_tie)) best = std::move(model);
  };
  for (const Matrix& start : options.starts) keep_if_better({chunks, start});
  if (best) return std::move(*best);

  Sums weighed;
  weighed.totals = chunks.sizes;
  weighed.rows = static_cast<Index>(weighed.total());
  if (weighed.rows == 0) weighed = ask(chunks, {});
  const Index count = std::max<Index>(16'384, 200 * options.n_clusters);
  const bool is_whole = weighed.rows <= count;
  const Sums sample = ask(chunks, {.task = Question::sample,
                                   .count = is_whole ? 0 : count,
                                   .seed = static_cast<Index>(options.seed),
                                   .masses = weighed.totals});
  if (is_whole) {
    KMeans model = fit_sample(sample, options);
    model.labels.clear();
    return model;
  }
  Random random(options.seed);
  for (Index run = 0; run < options.n_init; ++run) {
    keep_if_better(seeded(chunks, weighed, sample, options, random));
  }
  return std::move(*best);
}

}  // namespace covary
