#pragma once

#include "base/function_ref.hpp"
#include "numeric/spline/spline.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// Straight segments through two or more vertices. A place on it counts segments from the start.
class Polyline {
 public:
  /// The nearest points of a block of rows.
  struct Nearest {
    Range rows;
    Padded<const double> cells;  ///< The rows themselves, one in each lane.
    const double* places;
    const double* squares;  ///< Of the distances, to the rounding of the rows' own squares.
  };

  explicit Polyline(RowMatrix vertices);
  /// Follows the first `cols` columns of a curve to within about `gap`.
  Polyline(const Spline& curve, Index cols, double gap);

  const RowMatrix& vertices() const { return vertices_; }
  const RowVector& arcs() const { return arcs_; }
  double length() const { return arcs_[segments()]; }
  Index segments() const { return vertices_.rows() - 1; }

  double arc_at(double place) const {
    const Index segment = segment_of(place);
    return arcs_[segment] + (place - segment) * (arcs_[segment + 1] - arcs_[segment]);
  }
  double cell_at(double place, Index col) const {
    const Index segment = segment_of(place);
    const double first = vertices_(segment, col);
    return first + (place - segment) * (vertices_(segment + 1, col) - first);
  }
  /// Not past either end.
  double place_of(double arc) const;
  /// The vertices of the part between two arc lengths.
  RowMatrix between(double low, double high) const;

  /// Searches every segment, so the point is the nearest of all; the first, if several tie. Calls
  /// `visit` in parallel.
  void project(const DataView& data, const Origin& origin,
               FunctionRef<void(const Nearest&)> visit) const;

 private:
  Index segment_of(double place) const {
    return std::min(static_cast<Index>(place), segments() - 1);
  }

  /// For the step d from vertex v.
  struct Segment {
    double start;  ///< |v|^2
    double lead;   ///< v . d
    double square;
    double inverse_square;
  };

  RowMatrix vertices_;
  RowVector arcs_;
  std::vector<Segment> segments_;
};

}  // namespace covary
