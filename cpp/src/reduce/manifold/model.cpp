#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "covary/principal_curve.hpp"
#include "reduce/manifold/polyline.hpp"
#include "reduce/manifold/sheet.hpp"

namespace covary {
namespace {

constexpr double newton_tol = 1e-7;
constexpr Index most_mesh_density = 8;

/// Scoring works in units of about the size of the curve or surface.
double factor_for(const Matrix& offsets) {
  return unit_factor(as_eigen(offsets).cwiseAbs().maxCoeff());
}

void write_row(const OutputView& out, Index row, auto cell_of) {
  out.visit([&](auto cells) {
    for (Index col = 0; col < cells.cols; ++col) narrow_into(cells(row, col), cell_of(col));
  });
}

void check_coordinates(const DataView& coordinates, Index dimensions, const OutputView& out,
                       Index cols) {
  check_columns(coordinates, dimensions);
  check_output(out, coordinates.rows(), cols);
  check_finite(coordinates);
}

double unscaled_square(double square, double factor, const DataView& data) {
  square = square / factor / factor;
  if (!std::isfinite(square)) fail_overflow(data);
  return square;
}

}  // namespace

struct PrincipalCurve::Scorer {
  double factor;
  Origin origin;
  Polyline line;
};

const PrincipalCurve::Scorer& PrincipalCurve::scorer() const {
  return scorer_.get([&] {
    validate();
    const double factor = factor_for(offsets);
    return Scorer{factor, Origin(mean, std::span(&factor, 1)),
                  Polyline(as_eigen(offsets) * factor)};
  });
}

Matrix PrincipalCurve::vertices() const {
  return to_matrix(as_eigen(offsets).rowwise() + as_eigen(mean));
}

Vector PrincipalCurve::arc_lengths() const {
  return to_vector(scorer().line.arcs() / scorer().factor);
}

void PrincipalCurve::transform(const DataView& data, const OutputView& lengths) const {
  const Scorer& own = scorer();
  check_columns(data, n_features());
  check_output(lengths, data.rows(), 1);
  own.line.project(data, own.origin, [&](const Polyline::Nearest& found) {
    for (Index i = 0; i < found.rows.count; ++i) {
      write_row(lengths, found.rows.first + i,
                [&](Index) { return own.line.arc_at(found.places[i]) / own.factor; });
    }
  });
}

void PrincipalCurve::inverse_transform(const DataView& lengths, const OutputView& data) const {
  const Scorer& own = scorer();
  check_coordinates(lengths, 1, data, n_features());
  const double period = closed ? own.line.length() / own.factor : 0, unit = 1 / own.factor;
  parallel_blocks(lengths.rows(), 256, 60 + 3.0 * n_features(), [&](Range rows) {
    for (Index row = rows.first; row < rows.end(); ++row) {
      double arc = lengths(row, 0);
      if (period > 0) arc = std::fmod(arc, period) + (arc < 0 ? period : 0);
      const double place = own.line.place_of(arc * own.factor);
      write_row(data, row,
                [&](Index col) { return mean[col] + own.line.cell_at(place, col) * unit; });
    }
  });
}

void PrincipalCurve::squared_distances(const DataView& data, std::span<double> out) const {
  const Scorer& own = scorer();
  check_columns(data, n_features());
  check_output(out.size(), data.rows());
  own.line.project(data, own.origin, [&](const Polyline::Nearest& found) {
    for (Index i = 0; i < found.rows.count; ++i) {
      double square = 0;  // From the differences themselves, so a small one keeps its digits.
      for (Index col = 0; col < data.cols(); ++col) {
        square += std::pow(found.cells.row(col)[i] - own.line.cell_at(found.places[i], col), 2);
      }
      out[found.rows.first + i] = unscaled_square(square, own.factor, data);
    }
  });
}

void PrincipalCurve::validate() const {
  require_intact(n_features() > 0 && offsets.cols() == n_features() && offsets.rows() >= 2,
                 "vertices");
}

struct PrincipalSurface::Scorer {
  double factor;
  Origin origin;
  Sheet sheet;
};

const PrincipalSurface::Scorer& PrincipalSurface::scorer() const {
  return scorer_.get([&] {
    validate();
    const double factor = factor_for(offsets);
    Spline spline{
        {{{line_count - 3, 0, extent[0]}, {offsets.rows() / line_count - 3, 0, extent[1]}}},
        RowMatrix::Zero(offsets.rows(), simd::padded<double>(n_features()))};
    spline.coefficients.leftCols(n_features()) = as_eigen(offsets) * factor;
    return Scorer{factor, Origin(mean, std::span(&factor, 1)),
                  Sheet(std::move(spline), n_features(), most_mesh_density)};
  });
}

void PrincipalSurface::transform(const DataView& data, const OutputView& coordinates) const {
  const Scorer& own = scorer();
  check_columns(data, n_features());
  check_output(coordinates, data.rows(), 2);
  const auto& axes = own.sheet.spline().axes;
  own.sheet.project(data, own.origin, newton_tol, [&](Range rows, const Sheet::Nearest* found) {
    for (Index i = 0; i < rows.count; ++i) {
      write_row(coordinates, rows.first + i,
                [&](Index axis) { return found[i].place[axis] / axes[axis].cells * extent[axis]; });
    }
  });
}

void PrincipalSurface::inverse_transform(const DataView& coordinates,
                                         const OutputView& data) const {
  const Scorer& own = scorer();
  check_coordinates(coordinates, 2, data, n_features());
  const Spline& spline = own.sheet.spline();
  const double unit = 1 / own.factor;
  parallel_blocks(coordinates.rows(), 256, 60 + 4.0 * n_features(), [&](Range rows) {
    const Scratch<double> point(spline.coefficients.cols());
    for (Index row = rows.first; row < rows.end(); ++row) {
      spline.evaluate(spline.axes[0].place(coordinates(row, 0)),
                      spline.axes[1].place(coordinates(row, 1)), point.data());
      write_row(data, row, [&](Index col) { return mean[col] + point[col] * unit; });
    }
  });
}

void PrincipalSurface::squared_distances(const DataView& data, std::span<double> out) const {
  const Scorer& own = scorer();
  check_columns(data, n_features());
  check_output(out.size(), data.rows());
  own.sheet.project(data, own.origin, newton_tol, [&](Range rows, const Sheet::Nearest* found) {
    for (Index i = 0; i < rows.count; ++i) {
      out[rows.first + i] = unscaled_square(found[i].square, own.factor, data);
    }
  });
}

void PrincipalSurface::validate() const {
  require_intact(n_features() > 0 && offsets.cols() == n_features() && line_count >= 4 &&
                     offsets.rows() % line_count == 0 && offsets.rows() / line_count >= 4,
                 "control points");
  require_intact(extent.size() == 2 && extent[0] > 1e-200 && extent[1] > 1e-200, "extent");
}

}  // namespace covary
