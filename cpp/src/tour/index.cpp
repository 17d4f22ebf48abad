// The indices that are sums over the rows.
#include "tour/index.hpp"

#include <cmath>
#include <numbers>

#include "base/fail.hpp"
#include "base/scratch.hpp"
#include "base/simd_math.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>;

/// A function of the mean of a function of the squared radius.
class RadialIndex : public ViewIndex {
 public:
  enum Kind { holes, central_mass, kurtosis };
  RadialIndex(const Cloud& cloud, Kind kind) : cloud_(cloud), kind_(kind) {}

  double value(const RowMatrix& basis, RowMatrix* gradient) const override {
    const Index width = cloud_.width(), count = basis.rows();
    const Scratch<double> points(2 * width);
    cloud_.project(basis, points.data());
    Pack sum = 0.0;
    for (Index i = 0; i < width; i += lanes) {
      const Pack x = Pack::load(&points[i]), y = Pack::load(&points[width + i]);
      const Pack square = fma(x, x, y * y), share = Pack::load(cloud_.shares() + i);
      const Pack pull = share * (kind_ == kurtosis ? square : simd::exp_of_negative(square * -0.5));
      sum = sum + (kind_ == kurtosis ? pull * square : pull);
      (pull * x).store(&points[i]);
      (pull * y).store(&points[width + i]);
    }
    const double excess = sum.sum() - count * (count + 2), span = 1 - std::exp(-0.5 * count);
    const double slope =
        kind_ == kurtosis ? std::copysign(4, excess) : (kind_ == holes ? 1 : -1) / span;
    if (gradient) *gradient = slope * cloud_.pull_back(points.data(), count);
    const double hollowness = (1 - sum.sum()) / span;
    return kind_ == kurtosis ? std::abs(excess) : kind_ == holes ? hollowness : 1 - hollowness;
  }

 private:
  const Cloud& cloud_;
  Kind kind_;
};

/// The integral of the squared gap between the density and the normal one, within the Hermite
/// functions up to a total degree.
class HermiteIndex : public ViewIndex {
 public:
  static constexpr Index most_degree = 12, side = most_degree + 1;

  HermiteIndex(const Cloud& cloud, Index degree) : cloud_(cloud), degree_(degree) {
    if (degree < 1 || degree > most_degree) fail({"degree must be from 1 to ", most_degree});
    for (Index i = 1; i <= degree; ++i) {
      roots_[i] = std::sqrt(2.0 * i);
      rises_[i] = std::sqrt(2.0 / i);
      falls_[i] = -std::sqrt((i - 1.0) / i);
    }
  }

  bool is_rugged() const override { return true; }

  double value(const RowMatrix& basis, RowMatrix* gradient) const override {
    const Index width = cloud_.width(), count = basis.rows();
    const Scratch<double> points(3 * width);
    double *const xs = points.data(), *const ys = xs + width, *const envelopes = ys + width;
    cloud_.project(basis, xs);
    const auto last = [&](Index i) { return count == 2 ? degree_ - i : 0; };
    const double norm = std::pow(std::numbers::pi, -0.25 * count);
    Pack sums[side][side], across[side], up[side];
    for (Index i = 0; i <= degree_; ++i) std::fill_n(sums[i], last(i) + 1, Pack(0.0));
    for (Index row = 0; row < width; row += lanes) {
      const Pack x = Pack::load(xs + row), y = Pack::load(ys + row);
      const Pack envelope =
          Pack::load(cloud_.shares() + row) * norm * simd::exp_of_negative(fma(x, x, y * y) * -0.5);
      envelope.store(envelopes + row);
      expand(x, envelope, across);
      expand(y, 1.0, up);
      for (Index i = 0; i <= degree_; ++i) {
        for (Index j = 0; j <= last(i); ++j) sums[i][j] = fma(across[i], up[j], sums[i][j]);
      }
    }
    double gaps[side][side], total = 0;
    for (Index i = 0; i <= degree_; ++i) {
      for (Index j = 0; j <= last(i); ++j) {
        gaps[i][j] = sums[i][j].sum() - (i + j == 0) * norm * std::pow(0.5, 0.5 * count);
        total += gaps[i][j] * gaps[i][j];
      }
    }
    for (Index row = 0; row < width && gradient; row += lanes) {
      const Pack x = Pack::load(xs + row), y = Pack::load(ys + row);
      expand(x, Pack::load(envelopes + row), across);
      expand(y, 1.0, up);
      Pack level = 0.0, by_x = 0.0, by_y = 0.0;
      for (Index i = 0; i <= degree_; ++i) {
        Pack inner = gaps[i][0], inner_slope = 0.0;
        for (Index j = 1; j <= last(i); ++j) {
          inner = fma(up[j], gaps[i][j], inner);
          inner_slope = fma(up[j - 1], gaps[i][j] * roots_[j], inner_slope);
        }
        level = fma(across[i], inner, level);
        by_y = fma(across[i], inner_slope, by_y);
        if (i > 0) by_x = fma(across[i - 1] * roots_[i], inner, by_x);
      }
      (by_x - x * level).store(xs + row);
      (by_y - y * level).store(ys + row);
    }
    if (gradient) *gradient = 2 * cloud_.pull_back(xs, count);
    return total;
  }

 private:
  /// The orthonormal Hermite polynomials, times `first`.
  COVARY_INLINE void expand(Pack x, Pack first, Pack* out) const {
    Pack before = 0.0;
    out[0] = first;
    for (Index i = 1; i <= degree_; ++i) {
      out[i] = fma(x * rises_[i], first, before * falls_[i]);
      before = std::exchange(first, out[i]);
    }
  }

  const Cloud& cloud_;
  Index degree_;
  double roots_[side], rises_[side], falls_[side];
};

class CalledIndex : public ViewIndex {
 public:
  CalledIndex(const Cloud& cloud, const CustomIndex& function)
      : cloud_(cloud), function_(function) {
    if (!function) fail({"the index is a function that was not stored; set it again"});
  }

  bool is_smooth() const override { return false; }
  bool is_rugged() const override { return true; }
  double value(const RowMatrix& basis, RowMatrix*) const override {
    Vector points(2 * cloud_.width());
    cloud_.project(basis, points.data());
    const double found = function_({points.data(), cloud_.size(), basis.rows(), 1, cloud_.width()});
    if (!std::isfinite(found)) fail({"the index returned ", found, ", but must be finite"});
    return found;
  }

 private:
  const Cloud& cloud_;
  const CustomIndex& function_;
};

}  // namespace

Cloud::Cloud(const RowMatrix& rows, const Vector& weights, std::vector<std::int32_t> labels,
             RowMatrix sphering)
    : size_(rows.rows()),
      observations_(as_eigen(weights).sum()),
      lanes_(RowMatrix::Zero(rows.cols(), simd::padded<double>(size_))),
      shares_(RowVector::Zero(width())),
      labels_(std::move(labels)),
      sphering_(std::move(sphering)) {
  lanes_.leftCols(size_) = rows.transpose();
  shares_.head(size_) = as_eigen(weights) / observations_;
}

void Cloud::project(const RowMatrix& basis, double* points) const {
  panel_product<double>(view(basis), {lanes_.data(), width()}, width(), {points, width()});
  if (basis.rows() == 1) std::fill_n(points + width(), width(), 0.0);
}

RowMatrix Cloud::pull_back(const double* slopes, Index count) const {
  RowMatrix gradient(count, dimension());
  for (Index j = 0; j < dimension(); ++j) {
    Pack sums[4] = {0.0, 0.0, 0.0, 0.0};
    const double* const cells = &lanes_(j, 0);
    for (Index i = 0; i < width(); i += lanes) {
      const Pack cell = Pack::load(cells + i);
      sums[0] = std::exchange(sums[1], fma(cell, Pack::load(slopes + i), sums[0]));
      sums[2] = std::exchange(sums[3], fma(cell, Pack::load(slopes + width() + i), sums[2]));
    }
    for (Index axis = 0; axis < count; ++axis)
      gradient(axis, j) = (sums[2 * axis] + sums[2 * axis + 1]).sum();
  }
  return gradient;
}

bool needs_labels(std::string_view index) {
  return index == "lda" || index == "pda";
}

std::unique_ptr<ViewIndex> make_index(const Cloud& cloud, const PursuitOptions& options,
                                      const CustomIndex& custom) {
  const std::string& name = options.index;
  if (name == "holes") return std::make_unique<RadialIndex>(cloud, RadialIndex::holes);
  if (name == "central_mass")
    return std::make_unique<RadialIndex>(cloud, RadialIndex::central_mass);
  if (name == "kurtosis") return std::make_unique<RadialIndex>(cloud, RadialIndex::kurtosis);
  if (name == "hermite") return std::make_unique<HermiteIndex>(cloud, options.degree);
  if (name == "posse") return make_posse_index(cloud);
  if (name == "friedman_tukey") return make_friedman_tukey_index(cloud);
  if (name == "custom") return std::make_unique<CalledIndex>(cloud, custom);
  if (!needs_labels(name)) fail({"there is no index '", name, "'"});
  return make_class_index(cloud, name == "pda" ? options.penalty : 0);
}

}  // namespace covary
