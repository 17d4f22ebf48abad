#include "cluster/mixture/climb.hpp"

#include <cmath>

#include "base/fail.hpp"

namespace covary {
namespace {

/// Whether they differ only by rounding.
bool are_alike(const Gaussians& first, const Gaussians& second) {
  constexpr double rounding = 256 * epsilon;
  const auto are_near = [=](const auto& a, const auto& b, const auto& sizes) {
    return ((a - b).array().abs() <= rounding * sizes.array()).all();
  };
  if (first.side() != second.side() || !are_near(first.weights, second.weights, first.weights)) {
    return false;
  }
  for (Index k = 0; k < first.count(); ++k) {
    const RowVector deviations = first.variances(k).cwiseSqrt();
    if (!are_near(first.means.row(k), second.means.row(k), deviations)) return false;
    if (!are_near(first.variances(k), second.variances(k), first.variances(k))) return false;
    for (Index i = 0; i < first.side() && !first.is_diagonal(); ++i) {
      if (!are_near(first.covariance(k).row(i), second.covariance(k).row(i),
                    deviations[i] * deviations)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

Climb::Climb(const MixtureProblem& problem, const Family& family, Gaussians start, bool gives_up)
    : problem_(&problem),
      family_(family),
      gives_up_(gives_up),
      maximizer_(problem, family),
      expectation_{std::move(start)} {
  maximize();
}

Climb& Climb::maximize() {
  if (has_failed_ || is_at_rest_) return *this;
  auto next = maximizer_.step(expectation_.moments, gives_up_);
  has_failed_ = !next;
  if (next) mixture_ = std::move(*next);
  is_evaluated_ = is_replaced_ = false;
  return *this;
}

void Climb::replace(Gaussians components) {
  auto roots = inverse_roots(components);
  if (!roots) fail({"precisions_init is too close to singular"});
  mixture_ = {std::move(components), std::move(*roots)};
  is_replaced_ = true;
}

void Climb::expect(bool may_rest) {
  Expectation next = problem_->expect(components(), mixture_.roots, family_.hard, family_.gather());
  is_at_rest_ = may_rest && !is_replaced_ && !family_.model.is_iterative() &&
                are_alike(next.moments, expectation_.moments);
  expectation_ = std::move(next);
  is_evaluated_ = true;
}

Climb& Climb::run(double tol, Index max_iter) {
  const std::string_view stage = family_.hard ? "CEM" : "EM";
  for (converged_ = false; !has_failed_ && !converged_ && std::ssize(history_) < max_iter;) {
    if (is_evaluated_ && maximize().has_failed()) break;
    if (!is_at_rest_) expect(tol > 0);
    double value =
        family_.hard ? expectation_.classification_likelihood : expectation_.mixture_likelihood;
    value /= problem_->n_samples;
    if (family_.hard && family_.equal_proportions) value += std::log(components().count());
    const double change = std::abs(value - objective());
    converged_ = change < tol || (family_.hard && change <= 1e-13 * std::abs(value));
    history_.push_back(value);
    report({stage, std::ssize(history_), max_iter, value});
    check_cancelled();
  }
  return *this;
}

bool Climb::beats(const Climb& other) const {
  constexpr double tie = 1e-10;  // One optimum, found twice, differs by rounding.
  if (has_failed() || other.has_failed()) return !has_failed();
  if (has_collapsed() != other.has_collapsed()) return other.has_collapsed();
  return objective() > other.objective() + tie;
}

GaussianMixture Climb::model() const {
  GaussianMixture result;
  result.covariance_model = family_.model.name();
  result.equal_proportions = family_.equal_proportions;
  result.weights = to_vector(components().weights / components().weights.sum());
  result.means = to_matrix(components().means);
  result.covariances = to_matrix(components().covariances);
  result.history = history_;
  result.collapsed = collapsed();
  result.constant_columns = problem_->constant_columns;
  result.convergence = {converged_, std::ssize(history_)};
  result.labels.resize(problem_->chunks ? 0 : problem_->data.rows());
  result.likelihood = likelihood_from(
      problem_->expect(components(), mixture_.roots, false, Gather::nothing, result.labels.data()),
      problem_->n_samples, family_, components().count(), problem_->cols());
  return result;
}

MixtureLikelihood likelihood_from(const Expectation& expectation, double n_samples,
                                  const Family& family, Index count, Index cols) {
  const double parameters = family.model.parameters(count, cols, family.equal_proportions);
  const double mixture = expectation.mixture_likelihood, penalty = parameters * std::log(n_samples);
  const double classification = expectation.classification_likelihood;
  return {n_samples,
          mixture,
          classification + (family.equal_proportions ? n_samples * std::log(count) : 0),
          2 * (parameters - mixture),
          penalty - 2 * mixture,
          penalty - 2 * classification};
}

}  // namespace covary
