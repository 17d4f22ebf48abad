#include <cmath>
#include <map>
#include <set>

#include "base/checks.hpp"
#include "cluster/mixture/climb.hpp"
#include "cluster/mixture/starts.hpp"

namespace covary {
namespace {

struct Cell {
  Index count;
  Family family;
  std::string failure = {};
  std::optional<Climb> climb = {};  ///< The best so far.
  MixtureLikelihood likelihood = {};
  double score = infinity;
  bool is_explored = false;
};

/// A start, and the cell to try it on.
struct Trial {
  Cell* cell;
  const Gaussians* start;
};

class Search {
 public:
  Search(const MixtureProblem& problem, const MixtureSearchOptions& options,
         const std::vector<std::string>& models)
      : problem_(problem),
        options_(options),
        rough_tol_(std::max(options.tol, 3e-5 * problem.cols())),
        random_(options.seed) {
    for (const Index count : options.counts) {
      for (const std::string& name : models) {
        cells_.push_back({count, {CovarianceModel(name)}});
        if (!cells_.back().family.model.is_diagonal()) gather_ = Gather::covariances;
        if (count > problem.usable_rows) cells_.back().failure = "there are fewer rows than groups";
        if (count <= problem.usable_rows) counts_.insert(count);
      }
    }
    problem.check_room(counts_.empty() ? options.counts[0] : *counts_.rbegin(),
                       gather_ == Gather::covariances, 20.0 + cells_.size());
  }

  const std::vector<Cell>& cells() const { return cells_; }

  /// Gives every cell its count's level of one agglomeration. The better cells then get two more,
  /// in which the long axes count for less (Scrucca and Raftery 2015).
  void survey() {
    std::vector<Cell*> chosen;
    for (Cell& cell : cells_) chosen.push_back(&cell);
    for (const auto& [power, next] : {std::pair{1.0, 32}, {0.5, 16}, {0.0, 0}}) {
      Agglomeration tree(problem_,
                         small_groups(problem_, *counts_.rbegin(), gather_, random_, power));
      std::map<Index, Gaussians> starts;
      std::vector<Trial> trials;
      for (auto count = counts_.rbegin(); count != counts_.rend(); ++count) {
        starts[*count] = tree.reduce_to(*count);
        for (Cell* cell : chosen) {
          if (cell->count == *count) trials.push_back({cell, &starts[*count]});
        }
      }
      run(trials);
      chosen = ranking();
      chosen.resize(std::min<Index>(next, std::ssize(chosen)));
    }
  }

  /// Tries more starts on the leaders that have had none. Returns whether there were any.
  bool explore() {
    constexpr Index leaders = 5;
    std::vector<Cell*> chosen = ranking();
    chosen.resize(std::min(leaders, std::ssize(chosen)));
    // One more group may win from a start that the survey missed, and so may a freer model.
    for (Cell& cell : cells_) {
      if (chosen.empty() || cell.count > problem_.usable_rows) continue;
      const bool same_model = cell.family.model.name() == chosen[0]->family.model.name();
      if (same_model && std::abs(cell.count - chosen[0]->count) == 1) chosen.push_back(&cell);
    }
    std::erase_if(chosen, [](Cell* cell) {
      return std::exchange(cell->is_explored, true) || cell->count == 1;
    });
    std::map<Index, std::vector<Gaussians>> starts;
    std::vector<Trial> trials;
    for (Cell* cell : chosen) {
      if (!starts.contains(cell->count)) starts[cell->count] = more_starts(cell->count);
      for (const Gaussians& start : starts[cell->count]) trials.push_back({cell, &start});
    }
    run(trials);
    return !chosen.empty();
  }

  /// Runs the leaders to the full tolerance, and returns the best.
  const Cell& finish() {
    constexpr Index finalists = 3;
    std::vector<Cell*> chosen = ranking();
    if (chosen.empty()) {
      fail(ErrorKind::degenerate, {"no mixture could be fitted, because ", cells_[0].failure});
    }
    const Index count = std::min(finalists, std::ssize(chosen));
    parallel_for(count, 1e6, [&](Index i) {
      Climb climb = std::move(*chosen[i]->climb);
      climb.run(options_.tol, options_.max_iter);
      chosen[i]->climb.reset();
      chosen[i]->score = infinity;
      offer(*chosen[i], std::move(climb));
    });
    const std::vector<Cell*> after = ranking();
    const bool is_settled =
        !after.empty() && std::ranges::count(chosen.begin(), chosen.begin() + count, after[0]);
    return is_settled ? *after[0] : finish();
  }

 private:
  /// The cells that have a fit, best first. Of equals, the one listed first.
  std::vector<Cell*> ranking() {
    std::vector<Cell*> order;
    for (Cell& cell : cells_) {
      const auto is_worse = [&](const Cell* other) {
        return other->score > cell.score + 1e-9 * problem_.n_samples;
      };
      if (cell.climb) order.insert(std::ranges::find_if(order, is_worse), &cell);
    }
    return order;
  }

  void offer(Cell& cell, Climb climb) const {
    if (climb.has_failed()) {
      if (!cell.climb) cell.failure = "a component collapsed on too few rows or on tied values";
      return;
    }
    const MixtureLikelihood found = likelihood_from(climb.expectation(), problem_.n_samples,
                                                    cell.family, cell.count, problem_.cols());
    const double score = options_.by_icl ? found.icl : found.bic;
    if (!(score < cell.score - 1e-9 * problem_.n_samples)) return;
    cell.failure.clear();
    cell.climb = std::move(climb);
    cell.likelihood = found;
    cell.score = score;
  }

  void run(const std::vector<Trial>& trials) {
    const Index count = std::ssize(trials);
    std::vector<std::optional<Climb>> climbs(count);
    parallel_for(count, 1e6, [&](Index i) {
      climbs[i].emplace(problem_, trials[i].cell->family, *trials[i].start, true);
      climbs[i]->run(rough_tol_, options_.max_iter);
    });
    for (Index i = 0; i < count; ++i) offer(*trials[i].cell, std::move(*climbs[i]));
  }

  /// The groups of the best fit with `count`, if there is one.
  std::optional<Gaussians> best_groups(Index count) {
    for (const Cell* cell : ranking()) {
      if (cell->count == count)
        return expect(problem_, cell->climb->density(), false, gather_).moments;
    }
    return std::nullopt;
  }

  std::vector<Gaussians> more_starts(Index count) {
    constexpr Index splits = 2;
    std::vector<Gaussians> starts{
        standardized_start(problem_, count, gather_, random_),
        draw_start(problem_, count, MixtureStart::kmeans_plus_plus, gather_, random_)};
    if (const auto same = best_groups(count)) {
      starts.push_back(*same);
      // The smallest group gives way to a cut of the largest.
      std::vector<Index> kept = falling_order(same->weights);
      kept.pop_back();
      starts.push_back(split_start(problem_, same->chosen(kept), 0));
    }
    if (auto more = best_groups(count + 1)) {
      starts.push_back(Agglomeration(problem_, std::move(*more)).reduce_to(count));
    }
    if (const auto fewer = best_groups(count - 1)) {
      const std::vector<Index> order = falling_order(fewer->weights);
      for (Index i = 0; i < std::min(splits, count - 1); ++i) {
        starts.push_back(split_start(problem_, *fewer, order[i]));
      }
    }
    return starts;
  }

  const MixtureProblem& problem_;
  const MixtureSearchOptions& options_;
  double rough_tol_;
  Random random_;
  Gather gather_ = Gather::variances;
  std::set<Index> counts_;
  std::vector<Cell> cells_;
};

}  // namespace

MixtureSearch search_mixtures(const DataView& data, const MixtureSearchOptions& options,
                              Weights weights) {
  constexpr Index most_rounds = 4;
  const MixtureProblem problem(data, weights);
  if (options.counts.empty()) fail({"n_components must list at least one count"});
  check_at_least("each of n_components", std::ranges::min(options.counts), 1);
  check_at_least("max_iter", options.max_iter, 1);
  check_at_least("tol", options.tol, 0);
  if (!problem.constant_columns.empty() && problem.usable_rows > 1) {
    fail(ErrorKind::degenerate,
         {"column ", problem.constant_columns[0],
          " is constant, so the models' likelihoods cannot ", "be compared; drop it"});
  }
  MixtureSearch result;
  result.counts = options.counts;
  result.covariance_models = options.covariance_models;
  if (result.covariance_models.empty()) {  // In one column, the others repeat the first two.
    const auto& all = CovarianceModel::names;
    result.covariance_models.assign(all.begin(), data.cols() > 1 ? all.end() : all.begin() + 2);
  }

  Search search(problem, options, result.covariance_models);
  search.survey();
  for (Index round = 0; round < most_rounds && search.explore();) ++round;
  static_cast<GaussianMixture&>(result) = search.finish().climb->model();

  result.bic = result.icl = Matrix(std::ssize(result.counts), std::ssize(result.covariance_models));
  for (const Cell& cell : search.cells()) {
    result.bic.data()[result.failures.size()] = cell.climb ? cell.likelihood.bic : 0;
    result.icl.data()[result.failures.size()] = cell.climb ? cell.likelihood.icl : 0;
    result.failures.push_back(cell.failure);
  }
  return result;
}

}  // namespace covary
