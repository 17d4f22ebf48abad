// SMO runs on a working set that fits the cache. The gradient of all the other rows then follows
// from the multipliers that changed, as one matrix product.
#include "classify/svm/solver.hpp"

#include <numeric>

#include "base/scratch.hpp"
#include "classify/svm/kernel_rows.hpp"

namespace covary {
namespace {

using simd::Pack;

/// Of a working set, whose kernel then fits the L2 cache. A problem of twice the size is taken
/// whole.
constexpr Index set_size = 192, whole_size = 2 * set_size;

/// Keeps the latest free members of `set`, and adds the worst violators in either direction.
void choose_set(const Dual& dual, Dual::Extremes extremes, double tol, std::vector<Index>& set) {
  if (dual.size() <= whole_size) {
    set.resize(dual.size());
    return std::iota(set.begin(), set.end(), 0);
  }
  std::erase_if(set, [&](Index i) { return !dual.is_free(i); });
  set.erase(set.begin(), set.end() - std::min(std::ssize(set), set_size / 2));
  std::vector<char> is_chosen(dual.size());
  for (const Index i : set) is_chosen[i] = true;
  struct Violator {
    double amount;
    Index place;
  };
  for (const double sign : {1.0, -1.0}) {
    const Index wanted = (set_size - std::ssize(set)) / (sign > 0 ? 2 : 1);
    const Scratch<Violator> found(2 * wanted + simd::lanes<double>);
    // Whenever the list is full, its worse half sets the bar for the rest.
    double bar = tol + (sign > 0 ? extremes.low : -extremes.high);
    Index count = 0;
    const auto cut = [&] {
      std::ranges::nth_element(found.data(), &found[wanted - 1], &found[count], std::greater(),
                               &Violator::amount);
      bar = found[(count = wanted) - 1].amount;
    };
    const auto offer = [&](Index i) {
      if (sign * dual.gradient[i] > bar && !is_chosen[i] &&
          (sign > 0 ? dual.can_rise(i) : dual.can_fall(i))) {
        found[count++] = {sign * dual.gradient[i], i};
      }
    };
    constexpr Index lanes = simd::lanes<double>;
    Index i = 0;
    for (; i + lanes <= dual.size(); i += lanes) {
      const Pack<double> room = max(Pack<double>::load(&dual.prices[i]) * sign, Pack<double>(0.0));
      const auto idle =
          bits_at_most(Pack<double>::load(&dual.gradient[i]) * sign, Pack<double>(bar)) |
          bits_at_most(room, Pack<double>::load(&dual.multipliers[i]) * sign);
      for (auto bits = ~idle & ((1 << lanes) - 1); bits; bits &= bits - 1)
        offer(i + std::countr_zero(bits));
      if (count >= 2 * wanted) cut();
    }
    for (; i < dual.size(); ++i) offer(i);
    if (count > wanted) cut();
    for (Index j = 0; j < count; ++j) is_chosen[set.emplace_back(found[j].place)] = true;
  }
}

template <class T>
class Solver {
 public:
  Solver(const Gram<T>& gram, const SolverLimits& limits, Index& steps)
      : gram_(gram), limits_(limits), steps_(steps) {}

  /// Calls itself on at most half of the rows, so the depth is their logarithm.
  void solve(Dual& dual, double tol) {
    std::optional<KernelRows<T>> kernel;
    std::vector<Index> set;
    for (Index round = 1; steps_ < limits_.max_iter; ++round) {
      const Dual::Extremes extremes = dual.extremes();
      report({"SMO", steps_, limits_.max_iter, extremes.violation()});
      check_cancelled();
      if (!(extremes.violation() > tol)) return;
      if (limits_.shrinking && round % 4 == 0 && dual.size() > whole_size && kernel &&
          kernel->is_worth_shrinking()) {
        const std::vector<Index> active = dual.contenders(extremes, extremes.violation() / 4);
        if (2 * std::ssize(active) <= dual.size()) {
          kernel.reset();
          solve_among(dual, active, tol);
          set.clear();
          continue;
        }
      }
      if (!kernel) kernel.emplace(gram_, dual, limits_.cache_bytes);
      choose_set(dual, extremes, tol, set);
      step(dual, set, *kernel, tol);
    }
  }

 private:
  void step(Dual& dual, const std::vector<Index>& set, KernelRows<T>& kernel, double tol) {
    constexpr Index most_steps = 100'000;  // Between chances to cancel.
    Dual part = dual.part(set);
    const Index stride = odd_stride<double>(part.size());
    const Scratch<double> square(part.size() * stride);
    kernel.fill_square(set, part, {square.data(), stride});
    // Solving a part exactly is wasted, since the next part will move it.
    const bool is_whole = part.size() == dual.size();
    const double own_tol = std::max(0.9 * tol, is_whole ? 0 : part.extremes().violation() / 10);
    const Index most = std::min(is_whole ? most_steps : 10 * set_size, limits_.max_iter - steps_);
    const Index taken = take_pair_steps(part, {square.data(), stride}, own_tol, most);
    // If rounding allows no step at all, there is no point in going on.
    const bool has_moved = part.multipliers != dual.part(set).multipliers;
    steps_ = has_moved ? steps_ + taken : limits_.max_iter;
    kernel.update(dual, set, part);
  }

  /// Leaves the other rows out for a while, and then brings their gradient up to date.
  void solve_among(Dual& dual, const std::vector<Index>& active, double tol) {
    Dual part = dual.part(active);
    solve(part, tol);
    std::vector<Index> others, rows;
    for (Index i = 0, next = 0; i < dual.size(); ++i) {
      if (next == part.size() || active[next] != i) {
        others.push_back(i);
        rows.push_back(dual.rows[i]);
        continue;
      }
      dual.gradient[i] = part.gradient[next];
      part.multipliers[next] -= std::exchange(dual.multipliers[i], part.multipliers[next]);
      ++next;
    }
    Vector changes(others.size());
    subtract_expansion(gram_, part, rows, changes);
    for (Index i = 0; i < std::ssize(others); ++i) dual.gradient[others[i]] += changes[i];
  }

  const Gram<T>& gram_;
  const SolverLimits& limits_;
  Index& steps_;
};

/// Recomputes the gradient at `places`, and returns the largest correction.
double correct_gradient(Dual& dual, const std::vector<Index>& places, const Gram<double>& exact) {
  Dual fresh;
  for (const Index i : places) fresh.add(dual.rows[i], dual.prices[i]);
  subtract_expansion(exact, dual, fresh.rows, fresh.gradient);
  double error = 0;
  for (Index i = 0; i < fresh.size(); ++i) {
    const double before = std::exchange(dual.gradient[places[i]], fresh.gradient[i]);
    error = std::max(error, std::abs(before - fresh.gradient[i]));
  }
  return error;
}

/// Corrects the gradient wherever it could decide the violation, among the rows within `slack` of
/// violating. A sample of them says how large the errors are. Returns the largest that it found.
double confirm(Dual& dual, const Gram<double>& exact, double slack) {
  constexpr Index sample_size = 40;
  const std::vector<Index> near = dual.contenders(dual.extremes(), slack);
  if (const Index step = std::ssize(near) / sample_size; step >= 4) {
    std::vector<Index> sample;
    for (Index i = 0; i < std::ssize(near); i += step) sample.push_back(near[i]);
    const double typical = correct_gradient(dual, sample, exact);
    const auto [high, low] = dual.extremes();
    const double error = correct_gradient(dual, dual.contenders({low, high}, 10 * typical), exact);
    if (error <= 2 * typical) return std::max(error, typical);
    return std::max(error, correct_gradient(dual, near, exact));
  }
  return correct_gradient(dual, near, exact);
}

}  // namespace

Index solve_dual(Dual& dual, const Gram<float>* quick, const Gram<double>& exact,
                 const SolverLimits& limits) {
  constexpr int most_rounds = 3;
  // Rows that are further than this from violating are trusted, while the errors found among the
  // nearer ones are under a tenth of it.
  const double slack = std::max(0.01, 2 * limits.tol);
  Index steps = 0;
  for (int round = 1; quick; ++round) {
    Solver(*quick, limits, steps).solve(dual, 0.97 * limits.tol);
    const double error = confirm(dual, exact, slack);
    const bool is_done = dual.extremes().violation() <= limits.tol || steps >= limits.max_iter;
    if (error < slack / 10 && is_done) return steps;
    if (error < slack / 10 && round < most_rounds) continue;
    std::vector<Index> all(dual.size());
    std::iota(all.begin(), all.end(), 0);
    correct_gradient(dual, all, exact);
    break;
  }
  Solver(exact, limits, steps).solve(dual, limits.tol);
  return steps;
}

}  // namespace covary
