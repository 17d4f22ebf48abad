#pragma once

#include "base/function_ref.hpp"
#include "numeric/spline/spline.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// Finds the nearest points on a spline surface.
class Sheet {
 public:
  struct Nearest {
    std::array<double, 2> place;  ///< In cells.
    double square;                ///< Of the distance.
  };

  /// The mesh has two points a cell each way; or up to `most_density` if the surface bends sharply
  /// or is sheared, which could hide a minimum between them.
  Sheet(Spline surface, Index cols, Index most_density = 2);

  const Spline& spline() const { return spline_; }

  /// Measures each row's distance to every point of a mesh. Each that is nearer than its
  /// neighbours, and near enough to lead to the nearest point of all, starts Newton's method on the
  /// surface itself, which stops at a step of `tol` cells. Calls `visit` in parallel, a block at a
  /// time.
  void project(const DataView& data, const Origin& origin, double tol,
               FunctionRef<void(Range, const Nearest*)> visit) const;

 private:
  struct Local;
  /// Returns the most that a line of the mesh bends, against the width of the quadrilateral there.
  double lay_mesh(Index density, Index cols);
  Local expand(const double* row, const std::array<double, 2>& place) const;
  Nearest descend(const double* row, Index line, Index point, double tol) const;
  void search(Padded<const double> squares, Padded<const double> rows, Index count, double tol,
              Nearest* found) const;

  Spline spline_;
  Index density_;
  Index lines_;
  Index points_;  ///< Of the mesh, on each line.
  RowMatrix mesh_;
  RowVector mesh_squares_;
  double radius_;  ///< No point of the surface is further from the mesh.
};

}  // namespace covary
