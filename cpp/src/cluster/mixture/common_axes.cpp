#include "cluster/mixture/common_axes.hpp"

#include <cmath>

namespace covary {

using Pack = simd::Pack<double>;

CommonAxes::CommonAxes(const Gaussians& groups, RowMatrix& axes)
    : axes_(axes),
      size_(groups.cols()),
      count_(groups.count()),
      cells_(RowMatrix::Zero(size_ * size_, simd::padded<double>(count_))) {
  const RowMatrix halfway = product(groups.covariances, axes.transpose());
  for (Index k = 0; k < count_; ++k) {
    const RowMatrix turned = product(axes, halfway.middleRows(k * size_, size_));
    cells_.col(k) = Eigen::Map<const Eigen::VectorXd>(turned.data(), turned.size());
  }
}

RowMatrix CommonAxes::variances() const {
  return cells_(Eigen::seqN(0, size_, size_ + 1), Eigen::seqN(0, count_)).eval().transpose();
}

double CommonAxes::sweep(const RowMatrix& costs) {
  const Index width = cells_.cols();
  RowMatrix by_axis = RowMatrix::Zero(size_, width);
  by_axis.leftCols(count_) = costs.transpose();
  double largest = 0;
  for (Index i = 0; i < size_; ++i) {
    check_cancelled();
    for (Index j = i + 1; j < size_; ++j) {
      // Turned by t, the cost is a constant less even * cos 2t and odd * sin 2t.
      Pack evens = 0.0, odds = 0.0;
      for (Index k = 0; k < width; k += simd::lanes<double>) {
        const Pack gap = Pack::load(&by_axis(j, k)) - Pack::load(&by_axis(i, k));
        evens = fma(gap, Pack::load(entry(i, i) + k) - Pack::load(entry(j, j) + k), evens);
        odds = fma(gap, Pack::load(entry(i, j) + k), odds);
      }
      const double even = evens.sum() / 2, odd = odds.sum();
      const double size = std::sqrt(even * even + odd * odd), along = size + even;
      const double length = std::sqrt(along * along + odd * odd);
      if (!(length > 0 && length < infinity)) continue;
      const double cosine = along / length, sine = odd / length;
      largest = std::max(largest, std::abs(sine));

      const auto turn = [&](double* first, double* second) {
        const Pack a = Pack::load(first), b = Pack::load(second);
        fma(a, cosine, b * sine).store(first);
        fma(b, cosine, a * -sine).store(second);
      };
      for (Index k = 0; k < width; k += simd::lanes<double>) {
        for (Index m = 0; m < size_; ++m) turn(entry(i, m) + k, entry(j, m) + k);
        for (Index m = 0; m < size_; ++m) turn(entry(m, i) + k, entry(m, j) + k);
      }
      for (Index m = 0; m < size_; ++m) {
        const double a = axes_(i, m), b = axes_(j, m);
        axes_(i, m) = a * cosine + b * sine;
        axes_(j, m) = b * cosine - a * sine;
      }
    }
  }
  return largest;
}

}  // namespace covary
