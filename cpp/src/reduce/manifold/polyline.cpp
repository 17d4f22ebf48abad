#include "reduce/manifold/polyline.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;

RowMatrix points_along(const Spline& curve, Index cols, double gap) {
  constexpr double least_segments = 16, most_segments = 1024;
  const Index cells = curve.axes[0].cells;
  const auto point = [&](Index i) { return curve.coefficients.row(curve.slot(i)); };
  double bends = 0;
  for (Index i = 0; i < cells; ++i) {
    bends += (point(i) - 2 * point(i + 1) + point(i + 2)).squaredNorm();
  }
  // A chord of h cells strays from the curve by h^2 / 8 times the second derivative.
  const double needed = cells * std::sqrt(std::sqrt(bends / cells) / (8 * gap));
  const auto count = static_cast<Index>(std::clamp(needed, least_segments, most_segments));
  RowMatrix points(count + 1, curve.coefficients.cols());
  for (Index i = 0; i <= count; ++i) curve.evaluate(1.0 * i * cells / count, 0, &points(i, 0));
  if (curve.axes[0].closed) points.row(count) = points.row(0);
  return points.leftCols(cols);
}

}  // namespace

Polyline::Polyline(RowMatrix vertices)
    : vertices_(std::move(vertices)), arcs_(vertices_.rows()), segments_(segments()) {
  arcs_[0] = 0;
  for (Index i = 0; i < segments(); ++i) {
    const auto step = vertices_.row(i + 1) - vertices_.row(i);
    const double square = step.squaredNorm();
    segments_[i] = {vertices_.row(i).squaredNorm(), step.dot(vertices_.row(i)), square,
                    square > 1e-200 ? 1 / square : 0};
    arcs_[i + 1] = arcs_[i] + std::sqrt(square);
  }
}

Polyline::Polyline(const Spline& curve, Index cols, double gap)
    : Polyline(points_along(curve, cols, gap)) {}

double Polyline::place_of(double arc) const {
  if (!(arc < length())) return segments();
  if (arc <= 0) return 0;
  const Index segment = std::upper_bound(arcs_.begin(), arcs_.end(), arc) - arcs_.begin() - 1;
  return segment + (arc - arcs_[segment]) / (arcs_[segment + 1] - arcs_[segment]);
}

RowMatrix Polyline::between(double low, double high) const {
  const double first = place_of(low), last = place_of(high);
  const auto skipped = static_cast<Index>(first);
  const Index count = std::max<Index>(2, static_cast<Index>(std::ceil(last)) - skipped + 1);
  return RowMatrix::NullaryExpr(count, vertices_.cols(), [&](Index i, Index col) {
    return cell_at(std::clamp<double>(skipped + i, first, last), col);
  });
}

/// The products of the rows with the vertices give both the distances and the steps along.
void Polyline::project(const DataView& data, const Origin& origin,
                       FunctionRef<void(const Nearest&)> visit) const {
  const Index cols = vertices_.cols(), count = segments();
  const double cycles = 10 + cols + product_cycles<double>((cols + 10.0) * count);
  parallel_blocks(data.rows(), lanes_per_tile<double>(cols + count), cycles, [&](Range rows) {
    const Index width = simd::padded<double>(rows.count);
    const Scratch<double> memory((cols + count + 3) * width);
    const Padded<double> cells{memory.data(), width}, dots = cells.at(cols, 0);
    double *const places = dots.row(count + 1), *const squares = places + width;
    load_lanes(data, rows, {0, cols}, origin, cells);
    panel_product<double>(view(vertices_), cells, width, dots);
    for (Index lane = 0; lane < width; lane += simd::lanes<double>) {
      Pack least = infinity, place = 0.0, index = 0.0, dot = Pack::load(dots.data + lane);
      for (Index i = 0; i < count; ++i, index = index + 1.0) {
        const Segment& segment = segments_[i];
        const Pack next = Pack::load(dots.row(i + 1) + lane), along = next - dot - segment.lead;
        const Pack t = min(max(along * segment.inverse_square, Pack(0.0)), Pack(1.0));
        const Pack square = fma(t, fma(t, Pack(segment.square), along * -2.0),
                                fma(dot, Pack(-2.0), Pack(segment.start)));
        place = select(square < least, index + t, place);
        least = min(least, square);
        dot = next;
      }
      for (Index j = 0; j < cols; ++j) {
        const Pack cell = Pack::load(cells.row(j) + lane);
        least = fma(cell, cell, least);
      }
      if (!std::isfinite(least.sum())) fail_not_finite(data);
      place.store(places + lane);
      max(least, Pack(0.0)).store(squares + lane);
    }
    visit({rows, cells, places, squares});
  });
}

}  // namespace covary
