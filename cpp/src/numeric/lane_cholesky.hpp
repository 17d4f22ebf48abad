// Many small positive definite systems at once, one in each SIMD lane.
#pragma once

#include "numeric/panel.hpp"

namespace covary {

/// The row of a tile that holds entry (i, j), for j <= i, of a symmetric or triangular matrix.
constexpr Index packed(Index i, Index j = 0) {
  return i * (i + 1) / 2 + j;
}

/// A = L L' for one pack of matrices, in place.
class LaneCholesky {
 public:
  using Pack = simd::Pack<double>;

  /// Factorises. `least_pivot(i)` is a bound known from the mathematics, which rounding may break.
  template <class Least>
  LaneCholesky(Padded<double> cells, Index size, Least least_pivot) : cells_(cells), size_(size) {
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j <= i; ++j) {
        Pack sum = 0.0;
        for (Index k = 0; k < j; ++k) sum = fma(get(i, k), get(j, k), sum);
        const Pack rest = get(i, j) - sum;
        if (j == i) margin_ = min(margin_, fma(get(i, i), Pack(-least_share), rest));
        // The diagonal holds reciprocals.
        set(i, j, j < i ? rest * get(j, j) : Pack(1.0) / sqrt(max(rest, Pack(least_pivot(i)))));
      }
    }
  }

  /// Whether a pivot in some lane was all but lost to cancellation.
  bool has_cancelled() const { return min(margin_, Pack(0.0)).sum() < 0; }

  Pack log_determinant() const {
    constexpr Index factors = 8;  // In one logarithm: too few to underflow.
    Pack sum = 0.0;
    for (Index first = 0; first < size_; first += factors) {
      Pack product = 1.0;
      for (Index i = first; i < std::min(size_, first + factors); ++i) {
        product = product * get(i, i);
      }
      sum = sum + log(product);
    }
    return sum * -2.0;
  }

  /// x = A^-1 x
  void solve(Padded<double> x) const {
    for (Index i = 0; i < size_; ++i) {
      Pack sum = 0.0;
      for (Index k = 0; k < i; ++k) sum = fma(get(i, k), Pack::load(x.row(k)), sum);
      ((Pack::load(x.row(i)) - sum) * get(i, i)).store(x.row(i));
    }
    for (Index i = size_ - 1; i >= 0; --i) {
      Pack sum = 0.0;
      for (Index k = i + 1; k < size_; ++k) sum = fma(get(k, i), Pack::load(x.row(k)), sum);
      ((Pack::load(x.row(i)) - sum) * get(i, i)).store(x.row(i));
    }
  }

  /// Replaces the factor with A^-1.
  void invert() {
    for (Index i = 0; i < size_; ++i) {
      for (Index j = 0; j < i; ++j) {
        Pack sum = 0.0;
        for (Index k = j; k < i; ++k) sum = fma(get(i, k), get(k, j), sum);
        set(i, j, sum * get(i, i) * -1.0);
      }
    }
    for (Index i = 0; i < size_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        Pack sum = 0.0;
        for (Index k = i; k < size_; ++k) sum = fma(get(k, i), get(k, j), sum);
        set(i, j, sum);
      }
    }
  }

 private:
  static constexpr double least_share = 1e-14;

  Pack get(Index i, Index j) const { return Pack::load(cells_.row(packed(i, j))); }
  void set(Index i, Index j, Pack value) { value.store(cells_.row(packed(i, j))); }

  Padded<double> cells_;
  Index size_;
  Pack margin_ = 0.0;
};

}  // namespace covary
