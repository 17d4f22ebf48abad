#include <cmath>

#include "base/checks.hpp"
#include "covary/pca.hpp"
#include "covary/tour.hpp"
#include "numeric/moments.hpp"
#include "numeric/origin.hpp"
#include "tour/planes.hpp"

namespace covary {
namespace {

/// The shortest way between two planes turns each principal vector of one toward its partner in the
/// other.
class Geodesic {
 public:
  Geodesic(const RowMatrix& from, const RowMatrix& to) : turn_(2, 2) {
    RowMatrix cosines = to.lazyProduct(from.transpose());
    across_ = to - cosines.lazyProduct(from);
    // The sines tell small angles apart, and the cosines large ones.
    const RowMatrix order =
        across_.squaredNorm() < 1 ? principal_turn(across_) : principal_turn(cosines);
    across_ = order.lazyProduct(across_).eval();
    cosines = order.lazyProduct(cosines).eval();
    const Index sure = cosines.row(1).norm() > cosines.row(0).norm(), other = 1 - sure;
    const double length = cosines.row(sure).norm();
    turn_.row(sure) = length > 0 ? RowVector(cosines.row(sure) / length) : RowVector::Unit(2, 0);
    turn_.row(other) << -turn_(sure, 1), turn_(sure, 0);
    if (turn_.row(other).dot(cosines.row(other)) < 0) turn_.row(other) *= -1;
    along_ = turn_.lazyProduct(from);
    for (Index i = 0; i < 2; ++i) {
      const double sine = across_.row(i).norm();
      angles_[i] = std::atan2(sine, cosines.row(i).norm());
      if (sine > 0) across_.row(i) /= sine;
    }
  }

  double length() const { return std::hypot(angles_[0], angles_[1]); }

  RowMatrix at(double distance) const {
    RowMatrix moved = along_;
    for (Index i = 0; i < 2; ++i) {
      const double angle = angles_[i] * distance / length();
      moved.row(i) = std::cos(angle) * along_.row(i) + std::sin(angle) * across_.row(i);
    }
    RowMatrix frame = turn_.transpose().lazyProduct(moved);
    make_basis(frame);
    return frame;
  }

 private:
  RowMatrix turn_, along_, across_;
  double angles_[2];
};

class Walk {
 public:
  Walk(RowMatrix start, double step) : step_(step), frames_{std::move(start)} {
    if (!(step > 0 && step <= 1)) fail({"step must be above 0 and at most 1 radian; got ", step});
  }

  Index size() const { return std::ssize(frames_); }

  void go(const RowMatrix& target, bool lands) {
    constexpr double least_step = 1e-9;
    const Geodesic way(frames_.back(), target);
    require_memory(32 * (size() + way.length() / step_) * target.cols(), "the tour",
                   "take longer steps");
    const auto steps = static_cast<Index>(way.length() / step_);
    for (Index i = 1; i <= steps; ++i) frames_.push_back(way.at(i * step_));
    if (lands && way.length() - steps * step_ > least_step) frames_.push_back(way.at(way.length()));
    check_cancelled();
  }

  Matrix first_frames(Index count) const {
    Matrix result(2 * count, frames_[0].cols());
    for (Index i = 0; i < count; ++i) as_eigen(result).middleRows(2 * i, 2) = frames_[i];
    return result;
  }

 private:
  double step_;
  std::vector<RowMatrix> frames_;
};

}  // namespace

TourSpace tour_space(const DataView& data, TourScale scale) {
  check_training_data(data, {});
  const Index cols = data.cols();
  require_memory(32.0 * cols * cols, "the tour", "tour some principal components");
  TourSpace space{{}, Matrix(cols, cols), Matrix(cols, cols)};
  if (scale != TourScale::sphere) {
    const ColumnMoments found = column_moments(data, {});
    RowVector factors = standardizing(found.squares / std::max<Index>(data.rows() - 1, 1));
    if (scale == TourScale::none) factors.setOnes();
    space.center = to_vector(as_eigen(found.moments.means));
    as_eigen(space.forward).diagonal() = factors;
    as_eigen(space.backward).diagonal() = factors.cwiseInverse();
    return space;
  }
  const Pca pca = fit_pca(data, {.scale = true});
  const auto axes = as_eigen(pca.components).topRows(pca.rank);
  const RowVector deviations = as_eigen(pca.explained_variance).head(pca.rank).cwiseSqrt();
  const auto power = [&](const RowVector& gains) {
    return product(axes.transpose(), RowMatrix(gains.asDiagonal() * axes));
  };
  space.center = pca.mean;
  as_eigen(space.forward) =
      as_eigen(pca.scale).cwiseInverse().asDiagonal() * power(deviations.cwiseInverse());
  as_eigen(space.backward) = as_eigen(pca.scale).asDiagonal() * power(deviations);
  return space;
}

TourPath tour_through(const Matrix& views, double step, bool lands_on_all) {
  if (views.empty() || views.rows() % 2) fail({"a tour needs views of two directions each"});
  check_finite(views, "views");
  const auto basis = [&](Index view) {
    RowMatrix rows = as_eigen(views).middleRows(2 * view, 2);
    for (auto row : rows.rowwise()) row *= unit_factor(row.cwiseAbs().maxCoeff());
    if (!(make_basis(rows)[2] > 1e-10))
      fail({"the two directions of view ", view, " span no plane"});
    return rows;
  };
  Walk walk(basis(0), step);
  TourPath path{{}, {0}};
  for (Index view = 1, count = views.rows() / 2; view < count; ++view) {
    const bool lands = lands_on_all || view + 1 == count;
    walk.go(basis(view), lands);
    if (lands) path.stops.push_back(static_cast<std::int32_t>(walk.size() - 1));
  }
  path.frames = walk.first_frames(walk.size());
  return path;
}

Matrix grand_tour(Index cols, Index frames, double step, std::uint64_t seed) {
  if (cols < 3) fail({"a tour needs at least 3 columns, but X has ", cols});
  check_at_least("n_frames", frames, 1);
  require_memory(32.0 * frames * cols, "the tour", "ask for fewer frames");
  Random random(seed);
  Walk walk(random_basis(2, cols, random), step);
  while (walk.size() < frames) walk.go(random_basis(2, cols, random), false);
  return walk.first_frames(frames);
}

}  // namespace covary
