#pragma once

#include <span>

#include "base/simd.hpp"
#include "covary/matrix.hpp"

namespace covary {

/// Maps a cell to (x - center) * factor, with a centre for each group of rows.
class Origin {
 public:
  /// `factors` has one entry a column, one for all columns, or none.
  explicit Origin(MatrixView<const double> centers, std::span<const double> factors = {});
  explicit Origin(std::span<const double> center, std::span<const double> factors = {})
      : Origin(MatrixView<const double>{center.data(), 1, std::ssize(center)}, factors) {}

  /// Padded with zeros. Only in float, `shift` is added last, to undo the rounding of `center`.
  template <class T>
  struct Cells {
    const T* factor;
    const T* center;
    const T* shift;
  };
  /// Of the first group. Each later group's centre is `group_step` further on.
  template <class T>
  Cells<T> cells() const {
    if constexpr (std::is_same_v<T, float>) {
      return {floats_.data(), floats_.data() + stride_, floats_.data() + 2 * stride_};
    } else {
      return {doubles_.data(), doubles_.data() + stride_, doubles_.data()};
    }
  }
  template <class T>
  Index group_step() const {
    return std::is_same_v<T, float> ? 2 * stride_ : stride_;
  }

 private:
  Index stride_;
  detail::AlignedVector<double> doubles_;
  detail::AlignedVector<float> floats_;
};

/// The power of two that brings `size` near 1, so that scaling rounds nothing; 1 for 0.
double unit_factor(double size);

}  // namespace covary
