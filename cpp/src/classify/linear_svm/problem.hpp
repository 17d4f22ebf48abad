#pragma once

#include "covary/linear_svc.hpp"
#include "numeric/dense.hpp"
#include "numeric/origin.hpp"

namespace covary {

/// The rows that every class's function is fitted to. A function is a coefficient for each centred
/// column, and then its value at the centre.
struct MarginProblem {
  DataView data;
  LabelView labels;
  Weights weights;
  const Vector& center;
  const LinearSvcOptions& options;
  double price;  ///< Of a unit of weighted loss.

  Index plane_count() const { return labels.classes() == 2 ? 1 : labels.classes(); }
  Index positive_class(Index plane) const { return labels.classes() == 2 ? 1 : plane; }
  /// The weighted products of the centred `rows`, with a column of ones.
  RowMatrix products(const std::vector<Index>& rows) const;
};

struct Plane {
  RowVector coefficients;
  double smoothing = 2;  ///< The width of the hinge's rounded corner.
  Vector slopes = {};    ///< Of each row's hinge, from 0 to 1: its multiplier over its price.
  double objective = 0;
  Convergence convergence = {false, 0};
};

/// By Newton's method. Improves `plane`, for class `positive` against the rest, to within the share
/// `tol` of the least objective. If given, `all_products` are those of all the rows.
void fit_plane(const MarginProblem& problem, Index positive, double tol, Plane& plane,
               const RowMatrix* all_products);

/// By coordinate descent on the dual, for each class. It gives up on one after about `cycles`, and
/// leaves a start for Newton's method.
std::vector<Plane> descend_planes(const MarginProblem& problem, double tol, double cycles);

}  // namespace covary
