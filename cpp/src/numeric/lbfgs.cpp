#include "numeric/lbfgs.hpp"

#include <cmath>
#include <deque>
#include <vector>

#include "base/parallel.hpp"

namespace covary {
namespace {

class Minimizer {
 public:
  Minimizer(Objective& objective, RowVector& x, const RowVector& lower, const RowVector& upper)
      : objective_(objective), x_(x), lower_(lower), upper_(upper) {}

  Convergence run(Index max_iter) {
    x_ = clip(x_);
    at_ = objective_.evaluate(x_);
    for (Index iteration = 1;; ++iteration) {
      const auto gradient = at_.gradient.array();
      const auto held = (x_.array() <= lower_.array() && gradient > 0) ||
                        (x_.array() >= upper_.array() && gradient < 0);
      free_ = (!held).cast<double>();
      if (objective_.accept(at_, at_.gradient.cwiseProduct(free_))) return {true, iteration};
      if (iteration >= max_iter) return {false, iteration};
      if (search(direction())) continue;
      history_.clear();
      at_ = objective_.evaluate(x_);
      if (search(direction())) continue;
      if (search(-at_.gradient.cwiseProduct(free_).cwiseQuotient(at_.curvature))) continue;
      at_ = objective_.evaluate(x_);
      return {objective_.accept(at_, at_.gradient.cwiseProduct(free_)), iteration + 1};
    }
  }

 private:
  struct Change {
    RowVector x;
    RowVector gradient;
  };

  RowVector clip(const RowVector& x) const { return x.cwiseMax(lower_).cwiseMin(upper_); }

  /// Divides by the estimated Hessian of the free variables, roughly: conjugate gradients.
  RowVector precondition(RowVector residual) const {
    constexpr int most_steps = 12;
    constexpr double enough = 1e-4;   // Of the first squared residual.
    constexpr double damping = 1e-3;  // Bounds the step where the estimate is singular.
    RowVector solution = RowVector::Zero(x_.size()), step = residual.cwiseQuotient(at_.curvature);
    double size = residual.dot(step);
    const double goal = enough * size;
    for (int i = 0; i < most_steps && size > goal; ++i) {
      const RowVector image = step.cwiseProduct(at_.curvature) +
                              (1 - damping) * objective_.couple(step).cwiseProduct(free_);
      if (!(image.dot(step) > 0)) return i > 0 ? solution : step;
      const double length = size / image.dot(step);
      solution += length * step;
      residual -= length * image;
      const double before =
          std::exchange(size, residual.cwiseQuotient(at_.curvature).dot(residual));
      step = residual.cwiseQuotient(at_.curvature) + size / before * step;
    }
    return solution;
  }

  /// Divides by the diagonal, scaled to the curvature along the latest move.
  RowVector bounded_step(const RowVector& residual) const {
    double scale = 1;
    if (!history_.empty()) {
      const auto& [move, change] = history_.back();
      const double bend = move.dot(change);
      if (bend > 0) scale = bend / change.cwiseQuotient(at_.curvature).dot(change);
    }
    return scale * residual.cwiseQuotient(at_.curvature);
  }

  /// The two-loop recursion, on the free variables.
  RowVector direction() const {
    const Index count = std::ssize(history_);
    RowVector step = -at_.gradient.cwiseProduct(free_);
    std::vector<double> weights(count), shares(count);
    for (Index i = count - 1; i >= 0; --i) {
      const double bend = history_[i].x.cwiseProduct(free_).dot(history_[i].gradient);
      weights[i] = bend > 0 ? 1 / bend : 0;
      shares[i] = weights[i] * history_[i].x.dot(step);
      step -= shares[i] * history_[i].gradient.cwiseProduct(free_);
    }
    step = objective_.is_estimate_a_bound() ? bounded_step(step) : precondition(std::move(step));
    for (Index i = 0; i < count; ++i) {
      const double share = shares[i] - weights[i] * history_[i].gradient.dot(step);
      step += share * history_[i].x.cwiseProduct(free_);
    }
    return step;
  }

  /// Moves to a lower point along the clipped line, if it finds one. Where rounding hides the
  /// change of the value, the slope decides (Hager and Zhang 2005).
  bool search(const RowVector& direction) {
    constexpr int most_trials = 20;
    constexpr std::size_t memory = 12;
    double length = 1;
    for (int trial = 0, may_grow = true; trial < most_trials; ++trial) {
      check_cancelled();
      RowVector x = clip(x_ + length * direction);
      const RowVector move = x - x_;
      const double slope = at_.gradient.dot(move);
      if (!(slope < 0)) {
        length /= 4;
        may_grow = false;
        continue;
      }
      Evaluation next = objective_.evaluate(x);
      const double change = next.value - at_.value, end_slope = next.gradient.dot(move);
      const bool hidden = std::abs(change) <= at_.rounding + next.rounding;
      if (!(hidden ? end_slope <= -0.8 * slope : change <= 1e-4 * slope)) {
        length *= std::clamp(hidden ? slope / (slope - end_slope) : slope / (2 * (slope - change)),
                             0.1, 0.5);
        may_grow = false;
        continue;
      }
      // As steep as before, so the step was far too short.
      if (may_grow && trial < 4 && end_slope < 0.95 * slope &&
          move.isApprox(length * direction, 0.1)) {
        length *= 4;
        continue;
      }
      if (history_.size() == memory) history_.pop_front();
      history_.push_back({move, next.gradient - at_.gradient});
      x_ = std::move(x);
      at_ = std::move(next);
      return true;
    }
    return false;
  }

  Objective& objective_;
  RowVector& x_;
  const RowVector& lower_;
  const RowVector& upper_;
  Evaluation at_;
  RowVector free_;  ///< 0 for a variable that its bound holds, else 1.
  std::deque<Change> history_;
};

}  // namespace

Convergence minimize(Objective& objective, RowVector& x, const RowVector& lower,
                     const RowVector& upper, Index max_iter) {
  return Minimizer(objective, x, lower, upper).run(max_iter);
}

}  // namespace covary
