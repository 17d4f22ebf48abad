#include <map>
#include <set>

#include "base/checks.hpp"
#include "base/machine.hpp"
#include "cluster/kmedoids/swaps.hpp"
#include "numeric/sampling.hpp"

namespace covary {
namespace {

struct Solution {
  Places medoids;
  double total = infinity;
  Convergence convergence;
};

void check_arguments(Index count, const KMedoidsOptions& options, Weights weights) {
  constexpr Index most_objects = 100'000;
  check_weights(weights, count);
  check_some_weight(weights);
  check_at_least("n_clusters", options.n_clusters, 1);
  check_at_least("n_init", options.n_init, 1);
  check_at_least("max_iter", options.max_iter, 0);
  if (options.sample_size != 0) {
    check_at_least("sample_size", options.sample_size, options.n_clusters);
  }
  const Index usable = count - std::ranges::count(weights, 0.0);
  if (usable < options.n_clusters) {
    fail({"n_samples=", usable, " should be >= n_clusters=", options.n_clusters,
          usable < count ? "; rows of zero weight do not count" : ""});
  }
  if (options.method != MedoidMethod::clara && count > most_objects) {
    fail(ErrorKind::memory,
         {"k-medoids of ", count, " objects would pass over ", std::round(8e-9 * count * count),
          " GB of dissimilarities many times; past ", most_objects, ", use method='clara'"});
  }
  const std::set<Index> start(options.start.begin(), options.start.end());
  const auto is_usable = [&](Index i) { return i >= 0 && i < count && weight_of(weights, i) > 0; };
  if (!start.empty() &&
      (std::ssize(start) != options.n_clusters || start.size() != options.start.size() ||
       !std::ranges::all_of(start, is_usable))) {
    fail({"init must list n_clusters=", options.n_clusters, " different rows of positive weight, ",
          "from 0 to ", count - 1});
  }
}

/// The best of the starts, among all the objects of `table`.
Solution search(const Table& table, const KMedoidsOptions& options, Weights weights) {
  const Index count = table.rows();
  const double pairs = 1.0 * count * count;
  require_memory(24.0 * count * options.n_clusters, "k-medoids", "use method='clara'");
  // Rows of few columns are measured again as fast as memory could return the distance.
  const bool is_slow = !table.has_quick_rows() || (table.cycles() > 1 && options.n_init > 1);
  if (is_slow && fits_in_memory(16 * pairs)) {
    RowMatrix cells = large_matrix(count, count);
    write_table(table, true, view(cells));
    return search(GivenTable::unchecked(view(cells), count), options, weights);
  }

  const bool is_pam = options.method == MedoidMethod::pam;
  const MedoidSeeding seeding = options.seeding != MedoidSeeding::automatic ? options.seeding
                                : is_pam ? MedoidSeeding::build
                                         : MedoidSeeding::plus_plus;
  std::vector<Solution> found(options.n_init);
  constexpr Index most_small = 4000;  // Starts on larger data take turns, each with all threads.
  parallel_for(options.n_init, count <= most_small ? pairs * options.n_init : 0, [&](Index start) {
    Random random = Random::stream(options.seed, start);
    MedoidSearch one(table, weights);
    if (start == 0 && !options.start.empty()) {
      for (const Index medoid : options.start) one.add(medoid);
    } else {
      const bool has_built = start > 0 && seeding == MedoidSeeding::build;
      one.seed(options.n_clusters, has_built ? MedoidSeeding::plus_plus : seeding, random);
    }
    const Convergence outcome =
        is_pam ? one.swap_best(options.max_iter) : one.swap_eagerly(options.max_iter);
    found[start] = {one.medoids(), one.total(), outcome};
  });
  return *std::ranges::min_element(found, {}, &Solution::total);
}

/// Fills in all that follows from the medoids, and needs no more than their rows.
KMedoids assign(const Table& table, Solution solution, Weights weights) {
  constexpr Index width = 8 * Table::step;
  KMedoids model;
  std::ranges::sort(model.medoids = std::move(solution.medoids));
  model.convergence = solution.convergence;
  const Index clusters = model.n_clusters();
  model.labels.resize(table.cols());
  RowVector nearest = RowVector::Constant(table.cols(), infinity);
  parallel_blocks(table.cols(), width, 2 * table.cycles() * clusters, [&](Range cols) {
    alignas(64) double cells[width];
    double* const least = &nearest[cols.first];
    std::int32_t* const labels = &model.labels[cols.first];
    for (std::int32_t j = 0; j < clusters; ++j) {
      table.fill({model.medoids[j], 1}, cols, {cells, width});
      for (Index i = 0; i < cols.count; ++i) {
        labels[i] = cells[i] < least[i] ? j : labels[i];
        least[i] = std::min(least[i], cells[i]);
      }
    }
  });
  for (std::int32_t j = 0; j < clusters; ++j) {
    model.distinct_medoids += std::exchange(model.labels[model.medoids[j]], j) == j;
    nearest[model.medoids[j]] = 0;
  }
  model.cluster_weights.resize(clusters);
  model.within.resize(clusters);
  for (Index i = 0; i < table.cols(); ++i) {
    model.cluster_weights[model.labels[i]] += weight_of(weights, i);
    model.within[model.labels[i]] += weight_of(weights, i) * nearest[i];
  }
  if (std::isinf(model.inertia())) fail({"the sum of the dissimilarities overflows; rescale them"});
  return model;
}

/// Each sample also holds the best medoids so far, and every other one starts from them.
KMedoids search_samples(const TrainingSet& set, const KMedoidsOptions& options, Weights weights,
                        Index size) {
  constexpr Index samples = 5;
  KMedoids best;
  KMedoidsOptions each = options;
  for (Index round = 0; round < samples; ++round) {
    each.seed = Random::stream(options.seed, round).bits();
    const Sample sample = representative_rows(set.size(), weights, size, each.seed);
    std::map<std::int32_t, double> members;
    for (std::size_t i = 0; i < sample.rows.size(); ++i) {
      members[static_cast<std::int32_t>(sample.rows[i])] += sample.weights[i];
    }
    const Places& known = round == 0 ? options.start : best.medoids;
    for (const std::int32_t row : known) members.emplace(row, weight_of(weights, row));
    for (std::int32_t row = 0; std::ssize(members) < options.n_clusters; ++row) {
      if (weight_of(weights, row) > 0) members.emplace(row, weight_of(weights, row));
    }
    Places chosen;
    Vector masses;
    for (const auto& [row, mass] : members) chosen.push_back(row), masses.push_back(mass);
    each.start.clear();
    for (const std::int32_t row : round % 2 == 0 ? known : Places()) {
      each.start.push_back(
          static_cast<std::int32_t>(std::ranges::lower_bound(chosen, row) - chosen.begin()));
    }

    Solution solution = search(TrainingSet(set, chosen).table(), each, masses);
    for (std::int32_t& medoid : solution.medoids) medoid = chosen[medoid];
    KMedoids model = assign(set.table(), std::move(solution), weights);
    if (round == 0 || model.inertia() < best.inertia()) best = std::move(model);
  }
  return best;
}

}  // namespace

KMedoids fit_kmedoids(const DataView& data, const KMedoidsOptions& options, Weights weights) {
  const TrainingSet set(data, options.metric);
  check_arguments(set.size(), options, weights);
  const Index size = options.sample_size ? options.sample_size : 2000 + 20 * options.n_clusters;
  KMedoids model = options.method == MedoidMethod::clara && size < set.size()
                       ? search_samples(set, options, weights, size)
                       : assign(set.table(), search(set.table(), options, weights), weights);
  model.objects = TrainingSet(set, model.medoids).release(0);
  if (model.objects.space.is_precomputed()) return model;
  model.centers = gather_rows(data, {model.medoids.begin(), model.medoids.end()});
  auto centers = as_eigen(model.centers);
  centers = centers.array().isNaN().select(missing_cell, centers);
  return model;
}

}  // namespace covary
