// Minimising a smooth function within a box.
#pragma once

#include "covary/runtime.hpp"
#include "numeric/dense.hpp"

namespace covary {

struct Evaluation {
  double value = 0;
  double rounding = 0;  ///< How far `value` may be off.
  RowVector gradient;
  RowVector curvature;  ///< The diagonal of a positive definite estimate of the Hessian.
};

class Objective {
 public:
  virtual ~Objective() = default;

  virtual Evaluation evaluate(const RowVector& x) = 0;
  /// x times the rest of that estimate, at the point evaluated last.
  virtual RowVector couple(const RowVector& x) const { return RowVector::Zero(x.size()); }
  /// Whether the estimate is only a diagonal bound from above, whose size has to be learnt.
  virtual bool is_estimate_a_bound() const { return false; }
  /// Is told of each accepted point, which is the one evaluated last, with the part of the gradient
  /// that the bounds do not hold back. Returns whether that is small enough to stop.
  virtual bool accept(const Evaluation& at, const RowVector& free_gradient) = 0;
};

/// Projected L-BFGS (Nocedal 1980; Bertsekas 1982), built on the objective's own estimate of the
/// Hessian. Leaves the minimum in `x`, as the point evaluated last.
Convergence minimize(Objective& objective, RowVector& x, const RowVector& lower,
                     const RowVector& upper, Index max_iter);

}  // namespace covary
