// Factors are rows here. A rotation is a matrix S of unit rows, the new factors in terms of the
// old. It turns loadings A into S'^-1 A, and gives the factors the correlations S S'.
#include "reduce/factor/rotation.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <cmath>

#include "base/checks.hpp"
#include "numeric/dense.hpp"
#include "numeric/distributions.hpp"
#include "numeric/origin.hpp"

namespace covary {
namespace {

bool is_oblique(RotationMethod method) {
  return method == RotationMethod::oblimin || method == RotationMethod::geomin;
}

RowMatrix inverse_transpose(const RowMatrix& square) {
  return square.partialPivLu().inverse().transpose();
}

/// The complexity of `loadings`, which a rotation minimises. Its gradient is `weights` times the
/// loadings, cell by cell.
double criterion(const RowMatrix& loadings, const RotationOptions& options, RowMatrix& weights) {
  weights = loadings.cwiseAbs2();
  auto cells = weights.array();
  const auto center = [&](double share) {
    for (auto row : weights.rowwise()) row.array() -= share * row.mean();
  };
  if (options.method == RotationMethod::geomin) {
    constexpr Index factors_per_log = 4;
    cells += options.delta;
    RowVector means = RowVector::Zero(loadings.cols()), terms;
    for_each_block({0, loadings.rows()}, factors_per_log, [&](Range rows) {
      terms = weights.row(rows.first);
      for (Index i = rows.first + 1; i < rows.end(); ++i) terms.array() *= cells.row(i);
      means.array() += terms.array().log();
    });
    means = (means / loadings.rows()).array().exp();
    cells = cells.inverse().rowwise() * (2.0 / loadings.rows() * means.array());
    return means.sum();
  }
  // The others are quarter sums of squares times a linear map of them.
  cells = -cells;
  if (options.method == RotationMethod::oblimin) {
    RowVector sums = RowVector::Zero(loadings.cols());
    for (auto row : weights.rowwise()) sums += row;
    weights.rowwise() -= sums;
    center(options.gamma);
  } else if (options.method != RotationMethod::quartimax) {
    center(1);
  }
  return (cells * loadings.array().square()).sum() / 4;
}

struct Point {
  RowMatrix turn;
  double value;
  /// Entry (i, j) is for leaning factor i toward factor j, within the rotations that are allowed.
  RowMatrix gradient;
  RowMatrix curvature;  ///< A rough second derivative for each entry.
  Convergence convergence = {};
};

/// At the allowed rotation that is next to `turn`.
Point evaluate(const RowMatrix& given, RowMatrix turn, const RotationOptions& options) {
  const bool oblique = is_oblique(options.method);
  for (Index i = 0; i < turn.rows(); ++i) {
    for (Index j = 0; j < i && !oblique; ++j) {
      turn.row(i) -= turn.row(i).dot(turn.row(j)) * turn.row(j);
    }
    turn.row(i).normalize();
  }
  RowMatrix loadings = product(oblique ? inverse_transpose(turn) : turn, given), weights;
  const double value = criterion(loadings, options, weights) / given.cols();
  const RowMatrix slopes = weights.cwiseProduct(loadings);
  RowMatrix gradient = product(loadings, slopes.transpose()) / -given.cols(), curvature;
  const RowVector own = gradient.diagonal();
  if (oblique) {
    gradient -= own.asDiagonal() * product(turn, turn.transpose());
    loadings = loadings.cwiseAbs2();
    weights = weights.cwiseAbs();
    curvature = product(loadings, weights.transpose()) / given.cols();
  } else {
    gradient = (gradient - gradient.transpose()).eval() / 2;
    curvature = own.cwiseAbs().replicate(own.size(), 1) / 2;
    curvature += curvature.transpose().eval();
  }
  gradient.diagonal().setZero();
  curvature.array() += epsilon;
  return {std::move(turn), value, std::move(gradient), std::move(curvature)};
}

/// Gradient projection, scaled so that weak factors move as fast as strong ones, with Barzilai and
/// Borwein's steps. Those may rise for a while, so a step is measured against the worst of the last
/// few values (Grippo, Lampariello and Lucidi 1986). Stops when a step would gain about tol^2.
Point descend(const RowMatrix& given, RowMatrix start, const RotationOptions& options, double tol) {
  constexpr double longest_lean = 0.5, rounding = 1e-14;
  Point at = evaluate(given, std::move(start), options);
  std::array<double, 8> recent;
  recent.fill(at.value);
  double step = 1;
  for (Index iteration = 1;; ++iteration) {
    const RowMatrix lean = -at.gradient.cwiseQuotient(at.curvature);
    const double slope = -lean.cwiseProduct(at.gradient).sum(), size = 1 + std::abs(at.value);
    at.convergence = {slope <= tol * tol * size, iteration};
    if (at.convergence.converged || iteration >= options.max_iter) return at;
    if (iteration % 16 == 0) check_cancelled();
    const RowMatrix direction = product(lean, at.turn);
    const double reach = direction.rowwise().norm().maxCoeff();
    Point next;
    for (step = std::min(step, longest_lean / reach);; step /= 2) {
      if (!(step * reach > epsilon)) return at;
      next = evaluate(given, at.turn + step * direction, options);
      if (next.value <= std::ranges::max(recent) + rounding * size - 1e-4 * step * slope) break;
    }
    const RowMatrix change = next.gradient - at.gradient;
    const double bend = lean.cwiseProduct(change).sum();
    step *= bend <= 0       ? 4
            : iteration % 2 ? slope / bend
                            : bend / change.cwiseAbs2().cwiseQuotient(next.curvature).sum();
    at = std::move(next);
    recent[iteration % recent.size()] = at.value;
  }
}

Point best_of_starts(const RowMatrix& given, const RotationOptions& options) {
  constexpr double rough_tol = 1e-5, tol = 1e-9;
  constexpr double tie = 1e-8;  // Starts that end this near have found the same rotation.
  const Index factors = given.rows();
  std::vector<Point> found(options.n_init);
  const double cycles = options.n_init * (4e4 + 20.0 * given.size() * factors);
  parallel_for(options.n_init, cycles, [&](Index i) {
    RowMatrix start = RowMatrix::Identity(factors, factors);
    if (i > 0) {
      Random random = Random::stream(options.seed, i);
      fill_normal(random, {start.data(), static_cast<std::size_t>(start.size())});
      orthonormalize_rows(start);
    }
    found[i] = descend(given, std::move(start), options, rough_tol);
  });
  const Point* best = &found[0];
  for (const Point& point : found) {
    if (point.value < best->value - tie) best = &point;
  }
  Point result = descend(given, best->turn, options, tol);
  result.convergence.iterations += best->convergence.iterations;
  return result;
}

/// Hendrickson and White (1964): regresses a power of the varimax loadings on them.
RowMatrix promax(const RowMatrix& given, const RowMatrix& varimax, double power) {
  const RowMatrix loadings = product(varimax, given);
  RowMatrix target = loadings;
  for (auto row : target.rowwise()) {
    row /= row.cwiseAbs().maxCoeff();  // Only the direction counts.
    row.array() *= row.array().abs().pow(power - 1);
  }
  const RowMatrix inverse = inverse_transpose(product(target, loadings.transpose()));
  return product(product(inverse, product(loadings, loadings.transpose())), varimax)
      .rowwise()
      .normalized();
}

/// Orders the factors by the variance that they explain, and sets their signs.
Rotation arranged(const RowMatrix& given, RowMatrix turn, bool oblique) {
  RowMatrix map = oblique ? inverse_transpose(turn) : turn;
  RowMatrix loadings = product(map, given);
  const double factor = loadings.size() ? unit_factor(loadings.cwiseAbs().maxCoeff()) : 1;
  const RowMatrix structure = factor * product(turn, given);
  const std::vector<Index> order =
      falling_order(structure.cwiseProduct(factor * loadings).rowwise().sum());
  Rotation result{Matrix(given.cols(), given.rows()), Matrix(given.rows(), given.rows()), {}, {}};
  RowMatrix factors(given.rows(), given.rows());
  for (Index i = 0; i < given.rows(); ++i) {
    const auto row = loadings.row(order[i]);
    const bool balanced = std::abs(row.sum()) <= 1e-6 * row.cwiseAbs().sum();
    const double sign = balanced ? sign_of_largest(row) : std::copysign(1.0, row.sum());
    as_eigen(result.loadings).col(i) = sign * row;
    as_eigen(result.matrix).col(i) = sign * map.row(order[i]);
    factors.row(i) = sign * turn.row(order[i]);
  }
  result.factor_correlation = Matrix(given.rows(), given.rows());
  if (oblique) multiply(view(factors), view(factors.transpose()), result.factor_correlation.view());
  as_eigen(result.factor_correlation).diagonal().setOnes();
  return result;
}

}  // namespace

void check_options(const RotationOptions& options) {
  check_at_least("n_init", options.n_init, 1);
  check_at_least("max_iter", options.max_iter, 1);
  check_at_least("power", options.power, 1);
  check_at_least("delta", options.delta, 1e-12);
  if (!std::isfinite(options.gamma)) fail({"gamma must be finite; got ", options.gamma});
}

Rotation unrotated(MatrixView<const double> loadings) {
  return arranged(RowMatrix::NullaryExpr(loadings.cols, loadings.rows,
                                         [&](Index i, Index j) { return loadings(j, i); }),
                  RowMatrix::Identity(loadings.cols, loadings.cols), false);
}

Rotation rotate(const DataView& loadings, const RotationOptions& options) {
  const Index cols = loadings.rows(), factors = loadings.cols();
  check_options(options);
  if (factors > cols || cols == 0) {
    fail({"loadings have a row for each column of the data, and no more factors than that; got ",
          cols, " x ", factors, ". Transpose components_"});
  }
  check_finite(loadings, "loadings");
  const RowMatrix all =
      RowMatrix::NullaryExpr(factors, cols, [&](Index i, Index j) { return loadings(j, i); });
  const std::vector<Index> live = positive_places(all.cwiseAbs().rowwise().maxCoeff());
  RowMatrix turn = RowMatrix::Identity(factors, factors);
  if (live.size() < 2) return arranged(all, turn, false);

  const double factor = unit_factor(all.cwiseAbs().maxCoeff());
  const RowMatrix given = factor * all(live, positive_places(all.cwiseAbs().colwise().maxCoeff()));
  const RowVector squares = given.colwise().squaredNorm();
  const bool is_promax = options.method == RotationMethod::promax;
  const bool normalize =
      options.normalize.value_or(is_promax || options.method == RotationMethod::varimax);
  const RowVector units = normalize
                              ? standardizing(squares)
                              : RowVector::Constant(given.cols(), 1 / std::sqrt(squares.mean()));
  RotationOptions in_units = options;
  if (!normalize) {
    in_units.delta = std::clamp(options.delta * std::pow(factor * units[0], 2), 1e-30, 1e30);
  }
  const Point best = best_of_starts(given * units.asDiagonal(), in_units);

  turn(live, live) = is_promax ? promax(given, best.turn, options.power) : best.turn;
  Rotation result = arranged(all, turn, is_promax || is_oblique(options.method));
  constexpr double most_inflation = 1e6;  // Past this, factors are all but perfectly correlated.
  if (!(as_eigen(result.matrix).norm() < most_inflation)) {
    fail(ErrorKind::degenerate, {"the oblique rotation makes factors coincide; use fewer factors, ",
                                 "a lower gamma or an orthogonal rotation"});
  }
  result.convergence = best.convergence;
  return result;
}

}  // namespace covary
