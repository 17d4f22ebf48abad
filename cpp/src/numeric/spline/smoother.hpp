#pragma once

#include "numeric/origin.hpp"
#include "numeric/spline/band.hpp"
#include "numeric/spline/spline.hpp"

namespace covary {

/// Centred rows, scaled to about unit size.
struct ScaledRows {
  DataView data;
  Origin origin;
  Weights weights;
  double total_weight;
  double mean_square;  ///< Of a row's length.
};

/// Regresses all the columns on the rows' coordinates at once, by the spline that minimises the
/// mean squared error plus `stiffness` times its bending energy: the integral of the squared second
/// derivatives. So it is a cubic smoothing spline, or a thin-plate one, on evenly spaced knots.
class Smoother {
 public:
  struct Solution {
    RowMatrix coefficients;
    double stiffness;
    double df;  ///< The trace of the smoother.
    double error;
    /// Of each axis along the spline, at the rows' mean speed; 1 for the second axis of a curve.
    std::array<double, 2> lengths;
  };

  /// One pass. `coordinates` has a row for each axis.
  Smoother(const ScaledRows& rows, const RowMatrix& coordinates, const std::array<Axis, 2>& axes);

  /// The stiffness is kept within the range where it has an effect.
  Solution solve(double stiffness) const;
  /// As near to `df` as the rows allow. `guess` is a stiffness, or 0.
  Solution solve_for(double df, double guess) const;

 private:
  template <int dimensions>
  void gather(const ScaledRows& rows, const RowMatrix& coordinates);
  BandCholesky factorize(double stiffness) const;
  double length_of(const RowMatrix& coefficients, int axis) const;
  double bounded(double stiffness) const;

  Spline shape_;
  Band gram_;
  Band energy_;
  RowMatrix sums_;
  RowVector masses_;  ///< The weight of the rows at each coefficient.
  double mean_square_;
  double balance_;  ///< The stiffness at which the two terms are of one size.
};

}  // namespace covary
