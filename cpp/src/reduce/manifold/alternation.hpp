#pragma once

#include <optional>

#include "numeric/spline/smoother.hpp"
#include "reduce/manifold/polyline.hpp"

namespace covary {

struct Shape {
  int dimensions;
  bool closed;
};

/// The fewest degrees of freedom that are chosen, given enough rows.
double least_df(Shape shape);

struct AlternationOptions {
  double df;  ///< 0 chooses it at each step, which only a trial may.
  double tol;
  double n_samples;
  /// A longer curve always passes nearer the rows. So a trial, which compares curves of any length,
  /// judges them by the room that their tubes of rows take up, and not by the distances alone.
  bool is_trial = false;
  double least_variance =
      0;  ///< For a trial: of the rows in any direction, which bounds the noise.
};

/// Hastie and Stuetzle's iteration, for a curve or a surface: smooth, then project.
class Alternation {
 public:
  struct Fit {
    Spline spline;
    std::optional<Polyline> line;  ///< Of a curve: what the rows were projected on.
    double low = 0;                ///< The least and
    double high = 0;               ///< the greatest of their arc lengths.
    double df = 0;
    double stiffness = 0;
    double error = infinity;  ///< The mean squared distance.
    double score = infinity;  ///< The log of that, or in a trial of the room.
  };

  /// Borrows `rows`.
  Alternation(const ScaledRows& rows, Shape shape, const AlternationOptions& options);

  /// `coordinates` has a row for each dimension, in any units; for a closed curve, angles.
  void start_at(RowMatrix coordinates);
  void start_on(Polyline line);
  /// From a fit to other rows, which `basis`, unless it is empty, turns into these.
  void start_on(const Fit& fit, const RowMatrix& basis);
  /// Goes on until it converges, or has taken `max_iter` steps in all.
  void run(Index max_iter);

  const Fit& best() const { return best_; }
  const Convergence& convergence() const { return convergence_; }

 private:
  Fit smooth();
  std::array<Axis, 2> axes_for(double df) const;
  Smoother::Solution choose(const Smoother& smoother, double most_df) const;
  void project(Fit& fit);
  std::pair<double, double> range_of(int axis) const;
  double score() const;
  double log_spread() const;
  double directions() const { return std::max<double>(1, rows_.data.cols() - shape_.dimensions); }
  double noise() const;

  const ScaledRows& rows_;
  Shape shape_;
  AlternationOptions options_;

  RowMatrix coordinates_;
  double period_ = 0;  ///< Of a closed curve's coordinates.
  double error_;
  double df_ = 0;         ///< Of the latest smoothing, or 0 before the first.
  double stiffness_ = 0;  ///< The same.
  Fit best_;
  Convergence convergence_{false, 0};
};

}  // namespace covary
