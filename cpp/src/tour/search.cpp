#include "tour/search.hpp"

#include <cmath>

#include "numeric/lbfgs.hpp"
#include "tour/planes.hpp"

namespace covary {
namespace {

/// Makes `basis` the top. The one before is kept only if it is a little way from its own
/// forerunner.
void advance(Ascent& ascent, RowMatrix basis, double value) {
  constexpr double least_separation = 0.01;
  auto& bases = ascent.bases;
  if (bases.size() > 1 && separation(bases.back(), bases.end()[-2]) < least_separation)
    bases.pop_back();
  bases.push_back(std::move(basis));
  ascent.value = value;
}

/// Minus the index of the basis that Gram and Schmidt make of any rows.
class GradientClimb : public Objective {
 public:
  GradientClimb(const ViewIndex& index, Ascent& ascent, double tol)
      : index_(index), ascent_(ascent), tol_(tol), basis_(ascent.top()) {}

  Evaluation evaluate(const RowVector& x) override {
    basis_ = Eigen::Map<const RowMatrix>(x.data(), basis_.rows(), basis_.cols());
    const auto [first, mixed, second] = make_basis(basis_);
    RowMatrix slopes;
    const double value = index_.value(basis_, &slopes);
    const RowMatrix inside = slopes.lazyProduct(basis_.transpose());
    slopes -= inside.lazyProduct(basis_);
    if (slopes.rows() == 2) {
      slopes.row(1) /= second;
      slopes.row(0) += (inside(0, 1) - inside(1, 0)) * basis_.row(1) - mixed * slopes.row(1);
    }
    slopes.row(0) /= first;
    constexpr double first_step = 0.3;  // In radians.
    if (bend_ == 0) bend_ = std::max(slopes.norm() / first_step, 1e-100);
    return {-value, 1e-14 * std::abs(value), -RowVector::Map(slopes.data(), x.size()),
            RowVector::Constant(x.size(), bend_)};
  }

  bool is_estimate_a_bound() const override { return true; }
  bool accept(const Evaluation& at, const RowVector& gradient) override {
    advance(ascent_, basis_, -at.value);
    steepest_ = std::max(steepest_, gradient.norm());
    return gradient.norm() <= std::max(tol_ * steepest_, 1e-11 * std::abs(at.value));
  }

 private:
  const ViewIndex& index_;
  Ascent& ascent_;
  double tol_;
  RowMatrix basis_;
  double bend_ = 0;
  double steepest_ = 0;
};

void climb_by_gradient(const ViewIndex& index, Ascent& ascent, double tol, Index max_iter) {
  GradientClimb objective(index, ascent, tol);
  RowVector x = RowVector::Map(ascent.top().data(), ascent.top().size());
  const RowVector bound = RowVector::Constant(x.size(), infinity);
  const Index steps = minimize(objective, x, -bound, bound, max_iter).iterations;
  ascent.convergence = {steps < max_iter, ascent.convergence.iterations + steps};
}

/// Posse's: tilts one axis either way along a random direction, and halves the reach after a run of
/// failures.
void climb_at_random(const ViewIndex& index, Ascent& ascent, double reach, double least_reach,
                     Index max_iter, Random& random) {
  const Index patience = 10 + ascent.top().cols();
  ascent.value = index.value(ascent.top());
  Index trials = 0;
  for (Index failures = 0; reach > least_reach && trials < 10 * max_iter; ++trials) {
    const RowMatrix tilt = reach * random_basis(1, ascent.top().cols(), random);
    const Index axis = random.below(ascent.top().rows());
    ++failures;
    for (const double sign : {1, -1}) {
      RowMatrix basis = ascent.top();
      basis.row(axis) += sign * tilt;
      if (const auto lower = make_basis(basis); !(lower[0] * lower[2] > 1e-6)) continue;
      const double value = index.value(basis);
      if (!(value > ascent.value + 1e-12 * std::abs(ascent.value))) continue;
      advance(ascent, std::move(basis), value);
      failures = 0;
      break;
    }
    if (failures == patience) reach /= 2, failures = 0;
    if (trials % 64 == 0) check_cancelled();
  }
  ascent.convergence = {reach <= least_reach, ascent.convergence.iterations + trials};
}

void keep_distinct(std::vector<Ascent>& ascents, Index most) {
  constexpr double least_separation = 0.2;  // Of about 25 degrees.
  std::vector<Ascent> kept;
  for (Ascent& ascent : ascents) {
    const auto is_lower = [&](const Ascent& other) {  // One peak, found twice, differs by rounding.
      return other.value < ascent.value - 1e-10 * std::abs(ascent.value);
    };
    kept.insert(std::ranges::find_if(kept, is_lower), std::move(ascent));
  }
  ascents.clear();
  for (Ascent& ascent : kept) {
    const auto is_near = [&](const Ascent& other) {
      return separation(other.top(), ascent.top()) < least_separation;
    };
    if (std::ssize(ascents) < most && std::ranges::none_of(ascents, is_near)) {
      ascents.push_back(std::move(ascent));
    }
  }
}

}  // namespace

std::vector<Ascent> find_maxima(const Cloud& cloud, const PursuitOptions& options,
                                const CustomIndex& custom) {
  constexpr double rough_tol = 0.02, fine_tol = 1e-8, rough_reach = 0.1, fine_reach = 0.01;
  const auto index = make_index(cloud, options, custom);
  const Index count = options.n_components, dimension = cloud.dimension();
  if (RowMatrix best = index->best_basis(count); best.size() > 0) {
    Random random(options.seed);
    return {{{random_basis(count, dimension, random), best}, index->value(best), {true, 1}}};
  }
  const std::unique_ptr<ViewIndex> guides[] = {make_index(cloud, {"holes"}),
                                               make_index(cloud, {"central_mass"})};
  const double cycles = custom ? 0 : 1e6;
  std::vector<Ascent> ascents(dimension == count ? 1 : options.n_init);
  const auto climb = [&](Ascent& ascent, bool is_fine, double reach, Random& random) {
    if (index->is_smooth()) {
      return climb_by_gradient(*index, ascent, is_fine ? fine_tol : rough_tol, options.max_iter);
    }
    climb_at_random(*index, ascent, reach, is_fine ? fine_reach : rough_reach, options.max_iter,
                    random);
  };
  parallel_for(std::ssize(ascents), cycles, [&](Index start) {
    Random random = Random::stream(options.seed, start);
    Ascent& ascent = ascents[start] = {{random_basis(count, dimension, random)}};
    // Of four starts, two are led to a hollow view and one to a peaked one.
    const bool is_led = index->is_rugged() && start % 4 < 3;
    if (is_led) climb_by_gradient(*guides[start % 4 == 1], ascent, rough_tol, options.max_iter);
    climb(ascent, false, is_led ? 0.3 : 2.4, random);
  });
  keep_distinct(ascents, options.n_views + 2);
  parallel_for(std::ssize(ascents), cycles, [&](Index i) {
    Random random = Random::stream(options.seed, options.n_init + i);
    climb(ascents[i], true, 2 * rough_reach, random);
  });
  keep_distinct(ascents, options.n_views);
  return ascents;
}

}  // namespace covary
