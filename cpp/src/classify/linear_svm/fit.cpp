#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "classify/linear_svm/problem.hpp"
#include "classify/training.hpp"
#include "numeric/centred.hpp"
#include "numeric/moments.hpp"
#include "numeric/sampling.hpp"

namespace covary {
namespace {

using Planes = std::vector<Plane>;

Planes fit_planes(const MarginProblem& problem, double tol, Planes planes);

/// The planes of every `step`-th row, which leave few steps to take on all of them.
Planes fit_to_sample(const MarginProblem& problem, Index step) {
  std::vector<Index> rows(problem.data.rows() / step);
  std::vector<std::int32_t> codes(rows.size());
  Vector weights(problem.weights.empty() ? 0 : rows.size());
  for (Index i = 0; i < std::ssize(rows); ++i) {
    codes[i] = problem.labels[rows[i] = i * step];
    if (!weights.empty()) weights[i] = problem.weights[rows[i]];
  }
  const Matrix cells = gather_rows(problem.data, rows);
  const MarginProblem sample{cells,           {codes, problem.labels.classes()},
                             weights,         problem.center,
                             problem.options, problem.price * step};
  return fit_planes(sample, 3e-3, {});
}

/// Continues those of `planes` that have not converged, if there are any.
Planes fit_planes(const MarginProblem& problem, double tol, Planes planes) {
  constexpr Index step = 13, least_rows_per_col = 10;
  const Index rows = problem.data.rows(), cols = problem.data.cols(), count = problem.plane_count();
  RowMatrix all_products;
  if (planes.empty() && rows / step > 200 + least_rows_per_col * cols) {
    planes = fit_to_sample(problem, step);
    for (Plane& plane : planes) plane.convergence = {false, 0};
  } else if (planes.empty()) {  // From zero, every row is in every class's band.
    planes.assign(count, {RowVector::Zero(cols + 1)});
    std::vector<Index> all(rows);
    std::iota(all.begin(), all.end(), 0);
    all_products = problem.products(all);
  }
  constexpr Index most_small_rows = 200'000;  // Larger problems go in turn, to save memory.
  parallel_for(count, rows <= most_small_rows ? 20.0 * rows * cols * count : 0, [&](Index k) {
    if (planes[k].convergence.converged) return;
    fit_plane(problem, problem.positive_class(k), tol, planes[k],
              all_products.size() > 0 ? &all_products : nullptr);
    planes[k].slopes = Vector();
  });
  return planes;
}

/// The coefficients lie in the span of the rows, so wide rows are fitted in a basis of it.
Planes fit_in_span(const MarginProblem& problem, double tol, Planes planes) {
  const Origin origin(problem.center);
  const Matrix centred = Centred{problem.data, origin}.to_dense();
  RowMatrix basis(centred.rows() + 1, centred.cols());
  basis << as_eigen(centred), as_eigen(problem.center);
  orthonormalize_rows(basis);
  const Vector center = to_vector(product(as_eigen(problem.center), basis.transpose()));
  const RowMatrix cells =
      product(as_eigen(centred), basis.transpose()).rowwise() + as_eigen(center);
  const auto turn = [&](const auto& by) {
    for (Plane& plane : planes) {
      RowVector turned(by.cols() + 1);
      turned << product(plane.coefficients.head(by.rows()), by), plane.coefficients.tail(1);
      plane.coefficients = std::move(turned);
    }
  };
  turn(basis.transpose());
  planes = fit_planes(
      {view(cells), problem.labels, problem.weights, center, problem.options, problem.price}, tol,
      std::move(planes));
  turn(basis);
  return planes;
}

/// With many columns, descent first gets the time of a few of Newton's steps.
Planes solve(const MarginProblem& problem, double tol) {
  constexpr double least_cols = 100;
  const double most_rows_per_col = problem.options.squared_hinge ? 15 : 40;
  const double rows = problem.data.rows(), cols = problem.data.cols(), side = std::min(rows, cols);
  Planes planes;
  if (cols >= least_cols && rows <= most_rows_per_col * cols &&
      std::isfinite(problem.options.intercept_scaling)) {
    require_memory(4 * rows * cols, "a copy of the rows", "use fewer rows or columns");
    const double steps = problem.options.squared_hinge ? 3 : 30;
    planes =
        descend_planes(problem, tol, side * side * (steps * side / 20 + cols / 8 * (cols > side)));
    if (std::ranges::all_of(planes, &Convergence::converged, &Plane::convergence)) return planes;
  }
  const bool is_wide = cols > 1.3 * rows + 20;
  require_memory(48 * side * side + is_wide * 16 * rows * cols, "Newton's method",
                 "standardise the columns, or use fewer");
  return (is_wide ? fit_in_span : fit_planes)(problem, tol, std::move(planes));
}

}  // namespace

LinearSvc fit_linear_svc(const DataView& data, const LabelView& labels,
                         const LinearSvcOptions& options, Weights weights) {
  check_labelled(data, labels, weights, {});
  if (!(options.c > 0 && options.tol > 0 && options.intercept_scaling > 0)) {
    fail({"C, tol and intercept_scaling must be above 0"});
  }
  check_at_least("max_iter", options.max_iter, 0);
  const Vector all_weights = row_weights(
      labels, weights,
      class_weights_for(options.class_weights, options.balanced, class_totals(labels, weights)),
      true);
  if (!all_weights.empty()) class_totals(labels, all_weights);

  LinearSvc model;
  model.center = to_vector(as_eigen(column_moments(data, weights).moments.means));
  if (!options.fit_intercept) as_eigen(model.center).setZero();
  const MarginProblem problem{data, labels, all_weights, model.center, options, options.c};
  const double tol =
      std::max(1e-15, options.squared_hinge ? options.tol * options.tol : options.tol / 100);
  const Planes planes = solve(problem, tol);
  model.coef = Matrix(std::ssize(planes), data.cols());
  for (const Plane& plane : planes) {
    as_eigen(model.coef).row(std::ssize(model.biases)) = plane.coefficients.head(data.cols());
    model.biases.push_back(plane.coefficients[data.cols()]);
    model.objectives.push_back(plane.objective);
    model.convergence = {model.convergence.converged && plane.convergence.converged,
                         std::max(model.convergence.iterations, plane.convergence.iterations)};
  }
  return model;
}

}  // namespace covary
