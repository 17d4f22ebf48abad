#include <cmath>

#include "base/checks.hpp"
#include "covary/pca.hpp"
#include "numeric/moments.hpp"
#include "reduce/manifold/pilot.hpp"

namespace covary {
namespace {

void check_options(const DataView& data, Shape shape, const ManifoldOptions& options) {
  constexpr double most_df = 1000;
  const Index least_cols = shape.closed ? 2 : shape.dimensions;
  if (data.cols() < least_cols) {
    fail({shape.closed ? "a closed curve" : "a surface",
          " needs at least 2 columns; got n_features=1"});
  }
  const double least_df = least_cols + 1;
  if (options.df != 0 && !(options.df >= least_df && options.df <= most_df)) {
    fail({"df must be between ", least_df, " and ", most_df, "; got ", options.df});
  }
  check_at_least("tol", options.tol, 0);
  const Matrix& start = options.coordinates;
  if (!start.empty() && (start.rows() != data.rows() || start.cols() != shape.dimensions)) {
    fail({"init must have ", shape.dimensions, " coordinate(s) for each of the ", data.rows(),
          " rows, but is ", start.rows(), " x ", start.cols()});
  }
  check_finite(start, "init");
  require_memory(8.0 * (shape.dimensions + 2) * data.rows(), "the rows' coordinates",
                 "fit a sample of the rows");
}

ColumnMoments checked_columns(const DataView& data, Weights weights, Shape shape,
                              const ManifoldOptions& options) {
  check_training_data(data, weights);
  check_some_weight(weights);
  check_options(data, shape, options);
  ColumnMoments columns = column_moments(data, weights);
  if (columns.squares.isZero(0)) {
    fail(ErrorKind::degenerate,
         {"at least 2 distinct rows are needed; got 1 sample, or copies of it"});
  }
  return columns;
}

struct Solution {
  Vector mean;
  double unit;  ///< What the lengths of `fit` are in.
  Alternation::Fit fit;
  ManifoldFit summary;
};

/// Picks the start and the degrees of freedom on a sample, and then iterates on all the rows.
/// `points`, if there are any, are the start of a curve.
Solution solve(const DataView& data, Weights weights, Shape shape, const ManifoldOptions& options,
               const Matrix& points = {}) {
  check_at_least("max_iter", options.max_iter, points.empty() ? 1 : 0);
  const ColumnMoments columns = checked_columns(data, weights, shape, options);
  const Vector mean = to_vector(as_eigen(columns.moments.means));
  const double total = columns.moments.total_weight(), variance = columns.squares.sum() / total;
  const double n_samples = columns.moments.n_samples(), factor = 1 / std::sqrt(variance);
  const ScaledRows rows{data, Origin(mean, std::span(&factor, 1)), weights, total, 1};

  Start start{{}, as_eigen(options.coordinates).transpose()};
  if (!points.empty()) {
    start.points = (as_eigen(points).rowwise() - as_eigen(mean)) * factor;
    if (!std::isfinite(start.points.squaredNorm())) fail({"init is too far from the rows"});
  }
  std::optional<Pilot> pilot;
  if (options.max_iter > 0 && (start.empty() || options.df == 0)) {
    pilot = run_pilot(rows, n_samples, shape, options, start);
  }
  Alternation alternation(
      rows, shape, {options.df > 0 || !pilot ? options.df : pilot->fit.df, options.tol, n_samples});
  if (!start.empty()) {
    start.apply(alternation, shape);
  } else if (pilot->is_representative) {
    alternation.start_on(pilot->fit, pilot->basis);
  } else {
    const Pca pca = fit_pca(data, {.n_components = shape.closed ? 2 : shape.dimensions}, weights);
    Matrix scores(data.rows(), pca.n_components());
    pca.transform(data, scores);
    alternation.start_at(flat_coordinates(scores, pca.explained_variance, shape));
  }
  alternation.run(options.max_iter);
  const Alternation::Fit& fit = alternation.best();
  return {mean,
          1 / factor,
          fit,
          {fit.df, fit.error * variance, variance, n_samples,
           options.max_iter > 0 ? alternation.convergence() : Convergence{}}};
}

void orient_curve(RowMatrix& points, bool closed) {
  const Index last = points.rows() - 1;
  if (closed) {
    const RowVector widths = points.colwise().maxCoeff() - points.colwise().minCoeff();
    Index col, first;
    widths.maxCoeff(&col);
    points.col(col).head(last).minCoeff(&first);
    std::rotate(points.data(), &points(first, 0), &points(last, 0));
    points.row(last) = points.row(0);
  }
  const RowVector heading =
      closed ? points.row(1) - points.row(last - 1) : points.row(last) - points.row(0);
  if (sign_of_largest(heading) < 0) points.colwise().reverseInPlace();
}

void orient_surface(RowMatrix& points, Index lines) {
  const Index across = points.rows() / lines;
  const auto line = [&](Index i) { return points.middleRows(i * across, across); };
  if (sign_of_largest((line(lines - 2) - line(1)).colwise().sum()) < 0) {
    for (Index i = 0; 2 * i + 1 < lines; ++i) line(i).swap(line(lines - 1 - i));
  }
  RowVector heading = RowVector::Zero(points.cols());
  for (Index i = 0; i < lines; ++i) heading += line(i).row(across - 2) - line(i).row(1);
  for (Index i = 0; i < lines && sign_of_largest(heading) < 0; ++i) {
    line(i).colwise().reverseInPlace();
  }
}

}  // namespace

PrincipalCurve fit_principal_curve(const DataView& data, const PrincipalCurveOptions& options,
                                   Weights weights) {
  const Matrix& start = options.points;
  if (!start.empty() && (start.cols() != data.cols() || start.rows() < 2)) {
    fail({"init must be at least 2 points of ", data.cols(), " columns, but is ", start.rows(),
          " x ", start.cols()});
  }
  check_finite(start, "init");
  if (!start.empty() && (as_eigen(start).rowwise() - as_eigen(start).row(0)).isZero(0)) {
    fail({"the points of init are all equal"});
  }
  const auto [mean, unit, fit, summary] =
      solve(data, weights, {1, options.closed}, options.fit, start);
  const bool whole = options.closed || options.fit.max_iter == 0;
  RowMatrix points = whole ? fit.line->vertices() : fit.line->between(fit.low, fit.high);
  if (start.empty() && options.fit.coordinates.empty()) orient_curve(points, options.closed);

  PrincipalCurve model;
  model.mean = mean;
  model.offsets = to_matrix(points * unit);
  model.closed = options.closed;
  model.fit = summary;
  return model;
}

PrincipalSurface fit_principal_surface(const DataView& data, const ManifoldOptions& options,
                                       Weights weights) {
  const auto [mean, unit, fit, summary] = solve(data, weights, {2, false}, options);
  const Spline& spline = fit.spline;
  RowMatrix points = spline.coefficients.topLeftCorner(spline.size(), data.cols());
  if (options.coordinates.empty()) orient_surface(points, spline.axes[0].size());

  PrincipalSurface model;
  model.mean = mean;
  model.offsets = to_matrix(points * unit);
  model.line_count = spline.axes[0].size();
  model.extent = {spline.axes[0].length * unit, spline.axes[1].length * unit};
  model.fit = summary;
  return model;
}

}  // namespace covary
