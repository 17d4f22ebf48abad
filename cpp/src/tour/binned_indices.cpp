// The indices that count the rows in regions of the view.
#include <cmath>
#include <numbers>

#include "base/scratch.hpp"
#include "numeric/distributions.hpp"
#include "tour/index.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>;

/// Chi-square against the normal law, in 6 rings of 8 sectors, averaged over 9 turns of 5 degrees.
/// On a line, the rings have two sides.
class PosseIndex : public ViewIndex {
 public:
  static constexpr int rings = 6, turns = 9, slices = 8 * turns;

  explicit PosseIndex(const Cloud& cloud) : cloud_(cloud) {
    for (int i = 0; i < rings; ++i) squares_[i] = 2 * std::log(6.0) * i * i / 25;
    for (int i = 0; i < turns; ++i) tangents_[i] = std::tan(i * 2 * std::numbers::pi / slices);
  }

  bool is_smooth() const override { return false; }
  bool is_rugged() const override { return true; }

  double value(const RowMatrix& basis, RowMatrix*) const override {
    const Index width = cloud_.width();
    const Scratch<double> points(2 * width);
    cloud_.project(basis, points.data());
    for (Index i = 0; i < width; i += lanes) {
      region_of(Pack::load(&points[i]), Pack::load(&points[width + i])).store(&points[i]);
    }
    double shares[slices][rings] = {};
    for (Index i = 0; i < cloud_.size(); ++i) {
      const auto region = static_cast<unsigned>(points[i]);
      shares[region / rings][region % rings] += cloud_.shares()[i];
    }
    const bool is_plane = basis.rows() == 2;
    const int span = is_plane ? turns : slices / 2;
    const auto beyond = [&](int ring) {
      return ring == rings ? 0
             : is_plane    ? std::exp(-squares_[ring] / 2)
                           : 2 * normal_cdf(-std::sqrt(squares_[ring]));
    };
    double total = 0;
    for (int ring = 0; ring < rings; ++ring) {
      const double expected = (beyond(ring) - beyond(ring + 1)) * span / slices;
      double inside = 0, squares = 0;
      for (int slice = 0; slice < span; ++slice) inside += shares[slice][ring];
      for (int slice = 0; slice < slices && is_plane; ++slice) {
        squares += (inside - expected) * (inside - expected) / turns;
        inside += shares[(slice + span) % slices][ring] - shares[slice][ring];
      }
      for (const int slice : {0, slices / 2 - 1}) {
        if (!is_plane) squares += std::pow(shares[slice][ring] - expected, 2);
      }
      total += squares / expected;
    }
    return total;
  }

 private:
  COVARY_INLINE Pack region_of(Pack x, Pack y) const {
    const Pack low = min(abs(x), abs(y)), high = max(abs(x), abs(y)), square = fma(x, x, y * y);
    Pack slice = 0.0, ring = 0.0;
    COVARY_UNROLL
    for (int i = 1; i < turns; ++i) slice = select(high * tangents_[i] < low, i * 1.0, slice);
    COVARY_UNROLL
    for (int i = 1; i < rings; ++i) ring = select(Pack(squares_[i]) < square, i * 1.0, ring);
    slice = select(abs(x) < abs(y), (slices / 4 - 1.0) - slice, slice);
    slice = select(x < 0.0, (slices / 2 - 1.0) - slice, slice);
    slice = select(y < 0.0, (slices - 1.0) - slice, slice);
    return fma(slice, 1.0 * rings, ring);
  }

  const Cloud& cloud_;
  double squares_[rings];  ///< Of the inner radii.
  double tangents_[turns];
};

/// The integral of the square of a Gaussian kernel estimate of the density, which is what Friedman
/// and Tukey's index comes to on sphered rows (Jones and Sibson 1987). Rows are spread on a grid by
/// quadratic splines, so it takes O(n) and stays smooth.
class FriedmanTukeyIndex : public ViewIndex {
 public:
  explicit FriedmanTukeyIndex(const Cloud& cloud) : cloud_(cloud) {
    constexpr double reach = 4.5, cells_per_bandwidth = 1.2, least_bandwidth = 0.17;
    // Half the width that suits a normal density, since the aim is to see where it is not one.
    const double bandwidth =
        std::max(least_bandwidth, std::pow(cloud.observations(), -1.0 / 6) / 2);
    side_ = round_up(static_cast<Index>(2 * reach * cells_per_bandwidth / bandwidth), 8);
    per_unit_ = side_ / (2 * reach);
    // In cells. Each of a pair's two splines has a variance of 1/4 already.
    const double variance = 2 * std::pow(bandwidth * per_unit_, 2) - 0.5;
    blur_.resize(side_, side_);
    for (Index i = 0; i < side_; ++i) {
      for (Index j = 0; j < side_; ++j) {
        const double exponent = (i - j) * (i - j) / (2 * variance);
        blur_(i, j) = exponent > 40 ? 0
                                    : std::exp(-exponent) * per_unit_ /
                                          std::sqrt(2 * std::numbers::pi * variance);
      }
    }
  }

  bool is_rugged() const override { return true; }

  double value(const RowMatrix& basis, RowMatrix* gradient) const override {
    const Index width = cloud_.width(), count = basis.rows(), area = side_ * side_;
    const Scratch<double> points(2 * width), grids(3 * area);
    double *const xs = points.data(), *const ys = xs + width;
    const Padded<double> masses{grids.data(), side_}, halfway = masses.at(side_, 0),
                                                      field = halfway.at(side_, 0);
    cloud_.project(basis, xs);
    std::fill_n(masses.data, area, 0.0);
    for (Index i = 0; i < cloud_.size(); ++i) {
      const Spline across = spline_at(xs[i]), up = spline_at(ys[i]);
      if (across.first < 0 || up.first < 0) continue;
      for (int a = 0; a < 3; ++a) {
        const double share = cloud_.shares()[i] * up.weights[a];
        for (int b = 0; b < 3; ++b)
          masses.row(up.first + a)[across.first + b] += share * across.weights[b];
      }
    }
    panel_product<double>(masses.view(side_, side_), {blur_.data(), side_}, side_, halfway);
    if (count == 2) {
      panel_product<double>(view(blur_), halfway, side_, field);
    } else {
      Eigen::Map<RowMatrix>(field.data, side_, side_).rowwise() =
          Eigen::Map<RowMatrix>(halfway.data, side_, side_).colwise().sum();
    }
    for (Index i = 0; i < cloud_.size() && gradient; ++i) {
      const Spline across = spline_at(std::exchange(xs[i], 0)),
                   up = spline_at(std::exchange(ys[i], 0));
      if (across.first < 0 || up.first < 0) continue;
      double by_x = 0, by_y = 0;
      for (int a = 0; a < 3; ++a) {
        const double* const cells = field.row(up.first + a) + across.first;
        by_x += up.weights[a] * (cells[0] * across.slopes[0] + cells[1] * across.slopes[1] +
                                 cells[2] * across.slopes[2]);
        by_y += up.slopes[a] * (cells[0] * across.weights[0] + cells[1] * across.weights[1] +
                                cells[2] * across.weights[2]);
      }
      xs[i] = by_x * cloud_.shares()[i];
      ys[i] = by_y * cloud_.shares()[i];
    }
    if (gradient) *gradient = 2 * per_unit_ * cloud_.pull_back(xs, count);
    return RowVector::Map(masses.data, area).dot(RowVector::Map(field.data, area));
  }

 private:
  struct Spline {
    Index first;  ///< Negative off the grid.
    double weights[3];
    double slopes[3];
  };

  COVARY_INLINE Spline spline_at(double x) const {
    const double place = x * per_unit_ + (side_ - 2) / 2.0;
    if (!(place >= 0 && place < side_ - 2)) return {-1, {}, {}};
    const auto first = static_cast<Index>(place);
    const double t = place - first;
    return {first, {(1 - t) * (1 - t) / 2, 0.5 + t * (1 - t), t * t / 2}, {t - 1, 1 - 2 * t, t}};
  }

  const Cloud& cloud_;
  Index side_;
  double per_unit_;
  RowMatrix blur_;
};

}  // namespace

std::unique_ptr<ViewIndex> make_posse_index(const Cloud& cloud) {
  return std::make_unique<PosseIndex>(cloud);
}

std::unique_ptr<ViewIndex> make_friedman_tukey_index(const Cloud& cloud) {
  return std::make_unique<FriedmanTukeyIndex>(cloud);
}

}  // namespace covary
