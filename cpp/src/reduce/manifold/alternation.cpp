#include "reduce/manifold/alternation.hpp"

#include <cmath>
#include <numbers>

#include "base/checks.hpp"
#include "reduce/manifold/sheet.hpp"

namespace covary {
namespace {

/// For a curve and for a surface.
struct Limits {
  double least_df;  ///< Of those that are chosen.
  double first_df;  ///< What the first smoothing makes room for.
  double most_df;
  /// However many the rows, a degree of freedom must cut the error, and the room, by these shares.
  double error_price;
  double room_price;
  double cells_per_df;
  Index least_cells;
};
constexpr Limits limits_by_dimension[] = {{6, 20, 100, 0.002, 0.02, 2, 16},
                                          {12, 50, 200, 0.001, 0.004, 1.5, 36}};

/// The rows have about unit variance, and errors below this are lost in the smoother's rounding.
constexpr double least_error = 1e-10;

}  // namespace

double least_df(Shape shape) {
  return limits_by_dimension[shape.dimensions - 1].least_df;
}

Alternation::Alternation(const ScaledRows& rows, Shape shape, const AlternationOptions& options)
    : rows_(rows), shape_(shape), options_(options), error_(rows.mean_square / 100) {}

void Alternation::start_at(RowMatrix coordinates) {
  coordinates_ = std::move(coordinates);
  if (shape_.closed) {
    period_ = 2 * std::numbers::pi;
    coordinates_.array() -= period_ * (coordinates_.array() / period_).floor();
    return;
  }
  for (int axis = 0; axis < shape_.dimensions; ++axis) {
    const auto [low, high] = range_of(axis);
    auto row = coordinates_.row(axis).array();
    row = (row / 2 - low / 2) / (high > low ? high / 8 - low / 8 : 1);
  }
}

void Alternation::start_on(Polyline line) {
  best_.line = std::move(line);
  project(best_);
}

void Alternation::start_on(const Fit& fit, const RowMatrix& basis) {
  stiffness_ = fit.stiffness;
  error_ = fit.error;
  Fit start{fit.spline, {}};
  if (basis.size() > 0) {
    error_ *= 1.0 * basis.cols() / basis.rows();
    start.spline.coefficients.setZero(fit.spline.size(), simd::padded<double>(basis.cols()));
    start.spline.coefficients.leftCols(basis.cols()) =
        product(fit.spline.coefficients.topLeftCorner(fit.spline.size(), basis.rows()), basis);
  }
  project(start);
}

void Alternation::run(Index max_iter) {
  double latest = infinity;
  for (Index setbacks = 0; !convergence_.converged && convergence_.iterations < max_iter;) {
    Fit fit = smooth();
    project(fit);
    fit.score = score();
    // The distances may rise for a few steps, and then fall further. A trial does not wait.
    const Index patience = options_.is_trial ? 1 : 4;
    setbacks = best_.score - fit.score >= options_.tol ? 0 : setbacks + 1;
    const bool settled = std::abs(std::exchange(latest, fit.score) - fit.score) < options_.tol;
    convergence_ = {settled || setbacks == patience, convergence_.iterations + 1};
    if (!options_.is_trial) report({"smoothing", convergence_.iterations, max_iter, fit.error});
    if (fit.score < best_.score) best_ = std::move(fit);
  }
}

double Alternation::score() const {
  constexpr double negligible = 1e-6;  // A fit this close need not be chased further.
  if (!options_.is_trial) return std::log(error_ + negligible);
  // Noise in all the other directions would dilute the tube's thickness in the worst one.
  const double thickness =
      std::max(error_ / directions(), error_ - (directions() - 1) * options_.least_variance);
  const double price = std::max(directions() * std::log(options_.n_samples) / options_.n_samples,
                                limits_by_dimension[shape_.dimensions - 1].room_price);
  return std::log(thickness + least_error) + log_spread() + price * df_;
}

/// The deviation of the noise in one direction.
double Alternation::noise() const {
  return std::sqrt((error_ + least_error) / directions());
}

std::pair<double, double> Alternation::range_of(int axis) const {
  const auto row = coordinates_.row(axis).array();
  if (rows_.weights.empty()) return {row.minCoeff(), row.maxCoeff()};
  const auto counts = Eigen::Map<const RowVector>(rows_.weights.data(), row.size()).array() > 0;
  return {counts.select(row, infinity).minCoeff(), counts.select(row, -infinity).maxCoeff()};
}

/// The axes reach past the rows, so that the ends can grow. The smoother is straight out there.
std::array<Axis, 2> Alternation::axes_for(double df) const {
  const Limits& limits = limits_by_dimension[shape_.dimensions - 1];
  const double cells = std::max<double>(limits.least_cells, limits.cells_per_df * df + 6);
  if (shape_.closed) return {{{static_cast<Index>(cells), 0, std::max(period_, 1e-9), true}, {}}};
  std::array<Axis, 2> axes;
  for (int axis = 0; axis < shape_.dimensions; ++axis) {
    const auto [low, high] = range_of(axis);
    const double range = std::max(high - low, 1e-6);
    const double margin = std::clamp(2 * noise(), 0.01 * range, 0.1 * range);
    axes[axis] = {static_cast<Index>(cells), low - margin, range + 2 * margin};
  }
  if (shape_.dimensions == 2) {
    // The bending energy of a narrower strip would be lost to rounding.
    const double narrowest = 0.01 * std::max(axes[0].length, axes[1].length);
    for (Axis& axis : axes) {
      const double lacking = std::max(0.0, narrowest - axis.length);
      axis = {0, axis.low - lacking / 2, axis.length + lacking};
    }
    const double ratio = std::sqrt(axes[0].length / axes[1].length), side = std::sqrt(cells);
    const double across = std::clamp(side / ratio, 3.0, cells / 3);
    axes[0].cells = std::lround(cells / across);
    axes[1].cells = std::lround(across);
  }
  return axes;
}

/// Walks downhill from the latest stiffness. The first time it scans, because a curve that winds
/// gains nothing until it has the freedom to follow the turns.
Smoother::Solution Alternation::choose(const Smoother& smoother, double most_df) const {
  const double least_df =
      std::clamp(options_.n_samples / 3, shape_.dimensions + 2.0, covary::least_df(shape_));
  const double ratio = shape_.dimensions == 1 ? 2 : 1.5;  // A fifth more degrees of freedom.
  Smoother::Solution best =
      stiffness_ > 0 ? smoother.solve(stiffness_) : smoother.solve_for(least_df, 0);
  const double price = std::max(std::log(options_.n_samples) / options_.n_samples,  // As in BIC.
                                limits_by_dimension[shape_.dimensions - 1].error_price);
  const auto cost = [&](const Smoother::Solution& found) {
    const double size = std::log(found.lengths[0] * found.lengths[1]);
    return std::log(found.error + least_error) + size / directions() + price * found.df;
  };
  const auto improve = [&](double factor, bool scans) {
    bool moved = false;
    for (double stiffness = best.stiffness * factor; factor < 1 || best.df > least_df;
         stiffness *= factor) {
      Smoother::Solution next = smoother.solve(stiffness);
      if (next.stiffness != stiffness || (factor < 1 && next.df > most_df)) break;
      if (cost(next) < cost(best)) {
        best = std::move(next);
        moved = true;
      } else if (!scans) {
        break;
      }
    }
    return moved;
  };
  if (stiffness_ == 0) {
    improve(1 / (ratio * ratio), true);
  } else if (!improve(1 / ratio, false)) {
    improve(ratio, false);
  }
  const double allowed = std::clamp(best.df, least_df, std::max(least_df, most_df));
  return std::abs(best.df - allowed) > 0.01 ? smoother.solve_for(allowed, best.stiffness) : best;
}

Alternation::Fit Alternation::smooth() {
  const Limits& limits = limits_by_dimension[shape_.dimensions - 1];
  const double most_df =
      std::min({df_ > 0 ? 1.5 * df_ : limits.first_df, limits.most_df, options_.n_samples / 4});
  const std::array<Axis, 2> axes = axes_for(options_.df > 0 ? 1.5 * options_.df : most_df);
  const Smoother smoother(rows_, coordinates_, axes);
  Smoother::Solution found =
      options_.df > 0 ? smoother.solve_for(options_.df, stiffness_) : choose(smoother, most_df);
  if (!found.coefficients.allFinite()) fail({"the smoother overflows; rescale the data"});
  stiffness_ = found.stiffness;
  df_ = found.df;
  error_ = found.error;
  Fit fit{{axes, std::move(found.coefficients)}, {}};
  fit.df = df_;
  fit.stiffness = stiffness_;
  for (int axis = 0; axis < 2 && shape_.dimensions == 2; ++axis) {
    fit.spline.axes[axis] = {axes[axis].cells, 0, found.lengths[axis]};
  }
  return fit;
}

void Alternation::project(Fit& fit) {
  const Index count = rows_.data.rows(), cols = rows_.data.cols();
  coordinates_.resize(shape_.dimensions, count);
  // Blocks start on whole packs, so each has a cell of its own, and the order of the sum is fixed.
  RowVector errors = RowVector::Zero(ceil_div(count, simd::lanes<double>));
  const auto add_errors = [&](Range rows, auto square_of) {
    double sum = 0;
    for (Index i = 0; i < rows.count; ++i) {
      sum += weight_of(rows_.weights, rows.first + i) * square_of(i);
    }
    errors[rows.first / simd::lanes<double>] = sum;
  };
  if (shape_.dimensions == 1) {
    // A polyline may stray from its curve by a small share of the noise.
    if (!fit.line) fit.line.emplace(fit.spline, cols, (options_.is_trial ? 0.1 : 0.01) * noise());
    fit.line->project(rows_.data, rows_.origin, [&](const Polyline::Nearest& found) {
      for (Index i = 0; i < found.rows.count; ++i) {
        coordinates_(0, found.rows.first + i) = fit.line->arc_at(found.places[i]);
      }
      add_errors(found.rows, [&](Index i) { return found.squares[i]; });
    });
    period_ = fit.line->length();
    std::tie(fit.low, fit.high) = range_of(0);
  } else {
    const auto& axes = fit.spline.axes;
    // A last step within the noise leaves an error of about its square.
    const double cell = std::max(axes[0].length / axes[0].cells, axes[1].length / axes[1].cells);
    const double newton_tol = std::min(0.01, 0.1 * noise() / cell);
    Sheet(fit.spline, cols)
        .project(rows_.data, rows_.origin, newton_tol,
                 [&](Range rows, const Sheet::Nearest* found) {
                   for (int axis = 0; axis < 2; ++axis) {
                     const double width = axes[axis].length / axes[axis].cells;
                     for (Index i = 0; i < rows.count; ++i) {
                       coordinates_(axis, rows.first + i) = width * found[i].place[axis];
                     }
                   }
                   add_errors(rows, [&](Index i) { return found[i].square; });
                 });
  }
  error_ = fit.error = errors.sum() / rows_.total_weight;
}

/// The log of the determinant of the coordinates' covariance.
double Alternation::log_spread() const {
  if (shape_.closed) return std::log(period_ * period_ / 12);
  Eigen::Matrix3d sums = Eigen::Matrix3d::Zero();
  for (Index row = 0; row < coordinates_.cols(); ++row) {
    const Eigen::Vector3d point(1, coordinates_(0, row), coordinates_(shape_.dimensions - 1, row));
    sums += weight_of(rows_.weights, row) / rows_.total_weight * point * point.transpose();
  }
  const Eigen::Matrix3d c = sums - sums.col(0) * sums.row(0);
  return std::log(
      std::max(shape_.dimensions == 1 ? c(1, 1) : c(1, 1) * c(2, 2) - c(1, 2) * c(1, 2), epsilon));
}

}  // namespace covary
