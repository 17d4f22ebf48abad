#include "reduce/manifold/sheet.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index step = simd::lanes<double>;
}  // namespace

/// The squared distance, with half its gradient and Hessian.
struct Sheet::Local {
  double square;
  std::array<double, 2> slope;
  std::array<double, 2> bend;
  double twist;
  double speed;  ///< The squares of the surface's first derivatives.

  /// Newton's step within the box, on a Hessian that is made positive definite.
  std::array<double, 2> step_from(const std::array<double, 2>& place,
                                  const std::array<double, 2>& ends) const {
    const double half_gap = (bend[0] - bend[1]) / 2, least = 1e-6 * speed + 1e-200;
    const double lowest = (bend[0] + bend[1]) / 2 - std::sqrt(half_gap * half_gap + twist * twist);
    const double lift = lowest < least ? std::max(-lowest, least) - lowest : 0;
    const double a = bend[0] + lift, b = bend[1] + lift, factor = 1 / (a * b - twist * twist);
    std::array move{(twist * slope[1] - b * slope[0]) * factor,
                    (twist * slope[0] - a * slope[1]) * factor};
    const auto is_blocked = [&](int axis, double direction) {
      return direction < 0 ? place[axis] <= 0 : place[axis] >= ends[axis];
    };
    std::array held{is_blocked(0, -slope[0]), is_blocked(1, -slope[1])};
    if (!held[0] && !held[1]) held = {is_blocked(0, move[0]), is_blocked(1, move[1])};
    double length = 1;
    for (int axis = 0; axis < 2; ++axis) {
      if (held[0] || held[1] || !std::isfinite(factor)) {
        move[axis] = held[axis] ? 0 : -slope[axis] / std::max(std::abs(bend[axis]), least);
      }
      // At most one cell, and only just past an edge, so that clamping lands on it.
      const double room =
          std::min(1.0, move[axis] < 0 ? place[axis] : ends[axis] - place[axis]) + 1e-12;
      if (std::abs(move[axis]) * length > room) length = room / std::abs(move[axis]);
    }
    return {move[0] * length, move[1] * length};
  }
};

Sheet::Sheet(Spline surface, Index cols, Index most_density) : spline_(std::move(surface)) {
  constexpr Index least_density = 2;
  constexpr double most_bend = 0.4;
  const double bend = lay_mesh(least_density, cols);
  if (bend > most_bend && most_density > least_density) {
    lay_mesh(static_cast<Index>(
                 std::min<double>(std::ceil(least_density * bend / most_bend), most_density)),
             cols);
  }
}

double Sheet::lay_mesh(Index density, Index cols) {
  density_ = density;
  lines_ = density * spline_.axes[0].cells + 1;
  points_ = density * spline_.axes[1].cells + 1;
  RowMatrix mesh(lines_ * points_, spline_.coefficients.cols());
  double longest = 0, bend = 0;
  for (Index i = 0, at = 0; i < lines_; ++i) {
    for (Index j = 0; j < points_; ++j, ++at) {
      spline_.evaluate(1.0 * i / density, 1.0 * j / density, &mesh(at, 0));
      if (i == 0 || j == 0) continue;
      const auto along = mesh.row(at) - mesh.row(at - points_),
                 across = mesh.row(at) - mesh.row(at - 1);
      longest = std::max({longest, (mesh.row(at) - mesh.row(at - points_ - 1)).squaredNorm(),
                          (along - across).squaredNorm()});
      if (i == 1 || j == 1) continue;
      const double a = along.squaredNorm(), b = across.squaredNorm();
      const double height = (a * b - std::pow(along.dot(across), 2)) / std::max(a, b);
      const double bulge =
          std::max((along - mesh.row(at - points_) + mesh.row(at - 2 * points_)).squaredNorm(),
                   (across - mesh.row(at - 1) + mesh.row(at - 2)).squaredNorm());
      if (bulge > bend * height) bend = height > 0 ? bulge / height : infinity;
    }
  }
  radius_ = 0.6 * std::sqrt(longest);  // Half a diagonal, and some for the bulge.
  mesh_squares_ = mesh.rowwise().squaredNorm();
  mesh_ = -2 * mesh.leftCols(cols);
  return std::sqrt(bend);
}

Sheet::Local Sheet::expand(const double* row, const std::array<double, 2>& place) const {
  const Index i = spline_.axes[0].cell_of(place[0]), j = spline_.axes[1].cell_of(place[1]);
  const double s = place[0] - i, t = place[1] - j;
  const std::array a{cubic_basis<0>(s), cubic_basis<1>(s), cubic_basis<2>(s)};
  const std::array b{cubic_basis<0>(t), cubic_basis<1>(t), cubic_basis<2>(t)};
  const Index width = spline_.coefficients.cols(), line = spline_.axes[1].size() * width;
  const double* const corner = spline_.coefficients.data() + i * line + j * width;
  Pack sums[7] = {0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};
  for (Index col = 0; col < width; col += step) {
    // f[m][n] is the derivative of order m along the first axis, and n along the second.
    Pack f[3][3] = {
        {Pack(0.0) - Pack::load(row + col), 0.0, 0.0}, {0.0, 0.0, 0.0}, {0.0, 0.0, 0.0}};
    COVARY_UNROLL
    for (Index k = 0; k < 4; ++k) {
      const double* const cells = corner + k * line + col;
      COVARY_UNROLL
      for (int n = 0; n < 3; ++n) {
        Pack across = Pack::load(cells) * b[n][0];
        COVARY_UNROLL
        for (Index l = 1; l < 4; ++l) {
          across = fma(Pack::load(cells + l * width), Pack(b[n][l]), across);
        }
        COVARY_UNROLL
        for (int m = 0; m < 3 - n; ++m) f[m][n] = fma(across, Pack(a[m][k]), f[m][n]);
      }
    }
    const Pack gap = f[0][0];
    sums[0] = fma(gap, gap, sums[0]);
    sums[1] = fma(gap, f[1][0], sums[1]);
    sums[2] = fma(gap, f[0][1], sums[2]);
    sums[3] = fma(gap, f[2][0], fma(f[1][0], f[1][0], sums[3]));
    sums[4] = fma(gap, f[0][2], fma(f[0][1], f[0][1], sums[4]));
    sums[5] = fma(gap, f[1][1], fma(f[1][0], f[0][1], sums[5]));
    sums[6] = fma(f[1][0], f[1][0], fma(f[0][1], f[0][1], sums[6]));
  }
  return {sums[0].sum(),
          {sums[1].sum(), sums[2].sum()},
          {sums[3].sum(), sums[4].sum()},
          sums[5].sum(),
          sums[6].sum()};
}

Sheet::Nearest Sheet::descend(const double* row, Index line, Index point, double tol) const {
  constexpr int most_steps = 100;
  const std::array ends{1.0 * spline_.axes[0].cells, 1.0 * spline_.axes[1].cells};
  std::array place{1.0 * line / density_, 1.0 * point / density_};
  Local here = expand(row, place);
  std::array move = here.step_from(place, ends);
  for (int count = 0; count < most_steps && std::isfinite(move[0] + move[1]); ++count) {
    const std::array next{std::clamp(place[0] + move[0], 0.0, ends[0]),
                          std::clamp(place[1] + move[1], 0.0, ends[1])};
    const auto arrives = [&](int axis) {
      return next[axis] != place[axis] && (next[axis] == 0 || next[axis] == ends[axis]);
    };
    if (std::abs(move[0]) + std::abs(move[1]) <= tol && !arrives(0) && !arrives(1)) {
      return {next, std::max(0.0, here.square + here.slope[0] * move[0] + here.slope[1] * move[1])};
    }
    const Local there = expand(row, next);
    if (there.square <= here.square * (1 + 8 * epsilon)) {
      move = (here = there).step_from(place = next, ends);
    } else {
      move = {move[0] / 3, move[1] / 3};
    }
  }
  return {place, here.square};
}

/// For one pack of rows, from their `squares` to the mesh, less their own squared lengths.
void Sheet::search(Padded<const double> squares, Padded<const double> rows, Index count, double tol,
                   Nearest* found) const {
  const auto at = [&](Index point) { return Pack::load(squares.row(point)); };
  Pack least = infinity, nearest = 0.0, index = 0.0;
  for (Index point = 0; point < lines_ * points_; ++point, index = index + 1.0) {
    nearest = select(at(point) < least, index, nearest);
    least = min(least, at(point));
  }
  alignas(64) double firsts[step], limits[step], flags[step];
  nearest.store(firsts);
  std::fill_n(limits, step, -infinity);
  for (Index lane = 0; lane < count; ++lane) {
    const auto first = static_cast<Index>(firsts[lane]);
    found[lane] = descend(rows.row(lane), first / points_, first % points_, tol);
    const double own = Eigen::Map<const RowVector>(rows.row(lane), rows.stride).squaredNorm();
    limits[lane] = std::pow(std::sqrt(found[lane].square) + radius_, 2) - own;
  }

  const Pack limit = Pack::load(limits);
  for (Index i = 0; i < lines_; ++i) {
    const auto rivals = [&](Index j) {
      const Index point = i * points_ + j;
      Pack bound = limit;
      if (i > 0) bound = min(bound, at(point - points_));
      if (j > 0) bound = min(bound, at(point - 1));
      if (i + 1 < lines_) bound = min(bound, at(point + points_));
      if (j + 1 < points_) bound = min(bound, at(point + 1));
      const Pack gap = nearest - static_cast<double>(point);
      return (at(point) < bound) & (gap * gap);  // Not 0 for a local minimum other than the first.
    };
    Pack any = 0.0;
    for (Index j = 0; j < points_; ++j) any = any + rivals(j);
    if (any.sum() == 0) continue;
    for (Index j = 0; j < points_; ++j) {
      if (rivals(j).sum() == 0) continue;
      rivals(j).store(flags);
      for (Index lane = 0; lane < count; ++lane) {
        if (flags[lane] == 0) continue;
        const Nearest other = descend(rows.row(lane), i, j, tol);
        if (other.square < found[lane].square) found[lane] = other;
      }
    }
  }
}

void Sheet::project(const DataView& data, const Origin& origin, double tol,
                    FunctionRef<void(Range, const Nearest*)> visit) const {
  constexpr Index block = panel_width<double>;
  const Index cols = mesh_.cols(), width = spline_.coefficients.cols(), count = mesh_.rows();
  const double cycles = 600 + 30.0 * width + product_cycles<double>((cols + 16.0) * count);
  parallel_blocks(data.rows(), block, cycles, [&](Range rows) {
    const Index lanes = simd::padded<double>(rows.count);
    const Scratch<double> memory((cols + count + width) * lanes);
    const Padded<double> columns{memory.data(), lanes}, squares = columns.at(cols, 0);
    const Padded<double> cells{squares.row(count), width};
    load_lanes(data, rows, {0, cols}, origin, columns);
    if (!std::isfinite(Eigen::Map<RowVector>(columns.data, cols * lanes).squaredNorm())) {
      fail_not_finite(data);
    }
    load_rows(data, rows, {0, cols}, origin, cells);
    for (Index i = 0; i < rows.count; ++i) std::fill(cells.row(i) + cols, cells.row(i + 1), 0.0);
    for (Index point = 0; point < count; ++point) {
      for (Index lane = 0; lane < lanes; lane += step) {
        Pack(mesh_squares_[point]).store(squares.row(point) + lane);
      }
    }
    panel_product<double>(view(mesh_), columns, lanes, squares, Update::add);
    Nearest found[block];
    for (Index lane = 0; lane < rows.count; lane += step) {
      search(squares.at(0, lane), cells.at(lane, 0), std::min(step, rows.count - lane), tol,
             found + lane);
    }
    visit(rows, found);
  });
}

}  // namespace covary
