#include "cluster/mixture/genetic.hpp"

#include <cmath>

#include "cluster/mixture/starts.hpp"

namespace covary {
namespace {

constexpr Index population_size = 8;
constexpr Index brood_size = 8;
constexpr Index patience = 6;  // Generations without a better best.
constexpr Index most_steps = 200;

class Breeder {
 public:
  Breeder(const MixtureProblem& problem, const Family& family, Index count, double tol)
      : problem_(problem), family_(family), count_(count), tol_(tol) {}

  /// Hard labels stick, since each row has pulled its own group towards itself. A few soft steps
  /// first let the borders slide.
  Climb refine(Gaussians start, bool gives_up) const {
    constexpr Index soft_steps = 15;
    Family soft = family_;
    soft.hard = false;
    Climb climb(problem_, soft, std::move(start), gives_up);
    if (climb.run(1e3 * tol_, soft_steps).has_failed()) return climb;
    return Climb(problem_, family_, climb.expectation().moments, gives_up).run(tol_, most_steps);
  }

  Gaussians founder(Index number, Random& random) const {
    constexpr MixtureStart kinds[] = {MixtureStart::random, MixtureStart::kmeans_plus_plus,
                                      MixtureStart::random, MixtureStart::agglomerative};
    return draw_start(problem_, count_, kinds[number % 4], family_.gather(), random);
  }

  /// The groups of both parents compete for the rows, and then merge.
  Gaussians cross(const Climb& first, const Climb& second) const {
    return merged(first.expectation().moments.with(second.expectation().moments));
  }

  /// Splits one group, and drops one or merges two.
  Gaussians mutate(const Climb& parent, Random& random) const {
    Random* const direction = random.uniform() < 0.5 ? &random : nullptr;
    const Gaussians more =
        split_start(problem_, parent.expectation().moments, random.below(count_), direction);
    const Index dropped = random.below(count_);
    std::vector<Index> kept;
    for (Index k = 0; k <= count_; ++k) {
      if (k != dropped) kept.push_back(k);
    }
    return random.uniform() < 0.5 ? more.chosen(kept) : merged(more);
  }

 private:
  Gaussians merged(Gaussians groups) const {
    constexpr Index steps = 4;
    Climb climb(problem_, family_, std::move(groups));
    return Agglomeration(problem_, climb.run(0, steps).expectation().moments).reduce_to(count_);
  }

  const MixtureProblem& problem_;
  Family family_;
  Index count_;
  double tol_;
};

/// Adds the brood, best first. Of near copies only the best stays, which keeps some variety.
void select(std::vector<Climb>& population, std::vector<std::optional<Climb>>& brood) {
  constexpr double least_gap = 1e-3;  // In the objective of a row.
  for (auto& child : brood) {
    if (child->has_failed()) continue;
    const auto beaten = [&](const Climb& other) { return child->beats(other); };
    population.insert(std::ranges::find_if(population, beaten), std::move(*child));
  }
  const auto are_alike = [&](const Climb& a, const Climb& b) {
    return std::abs(a.objective() - b.objective()) < least_gap;
  };
  population.erase(std::unique(population.begin(), population.end(), are_alike), population.end());
  population.erase(population.begin() + std::min(population_size, std::ssize(population)),
                   population.end());
}

}  // namespace

Climb evolve(const MixtureProblem& problem, Climb first, const MixtureOptions& options) {
  const Breeder breeder(problem, first.family(), options.n_components, options.tol / 1000);
  std::vector<Climb> population{std::move(first)};
  for (Index generation = 0, stalls = 0; stalls < patience && generation < options.max_iter;
       ++generation) {
    const Climb& leader = population[0];
    const double best = leader.objective();
    std::vector<std::optional<Climb>> brood(generation == 0 ? 2 * brood_size : brood_size);
    parallel_for(std::ssize(brood), 1e6, [&](Index i) {
      Random random = Random::stream(options.seed, (generation + 1) << 32 | i);
      const Index size = std::ssize(population);
      const Index one = std::min(random.below(size), random.below(size));
      const Index other = (one + 1 + random.below(size - 1)) % size;
      Gaussians start = generation == 0 || i == 0 ? breeder.founder(generation + i, random)
                        : i % 2 == 1 && size > 1 ? breeder.cross(population[one], population[other])
                                                 : breeder.mutate(population[one], random);
      brood[i] = breeder.refine(std::move(start), !leader.has_collapsed());
    });
    select(population, brood);
    stalls = std::abs(population[0].objective() - best) > options.tol ? 0 : stalls + 1;
    report({"genetic search", generation + 1, options.max_iter, population[0].objective()});
  }
  return std::move(population[0]);
}

}  // namespace covary
