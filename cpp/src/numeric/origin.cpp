#include "numeric/origin.hpp"

#include <algorithm>
#include <cmath>

namespace covary {

Origin::Origin(MatrixView<const double> centers, std::span<const double> factors)
    : stride_(simd::padded<float>(centers.cols) + simd::lanes<float>),
      doubles_((1 + centers.rows) * stride_),
      floats_((1 + 2 * centers.rows) * stride_) {
  for (Index col = 0; col < centers.cols; ++col) {
    doubles_[col] = factors.empty() ? 1 : factors[factors.size() == 1 ? 0 : col];
    floats_[col] = static_cast<float>(doubles_[col]);
  }
  for (Index group = 0; group < centers.rows; ++group) {
    double* exact = &doubles_[(1 + group) * stride_];
    float* rounded = &floats_[(1 + 2 * group) * stride_];
    for (Index col = 0; col < centers.cols; ++col) exact[col] = centers(group, col);
    for (Index col = 0; col < centers.cols; ++col) rounded[col] = static_cast<float>(exact[col]);
    for (Index col = 0; col < centers.cols; ++col) {
      rounded[stride_ + col] = static_cast<float>(rounded[col] - exact[col]) * floats_[col];
    }
  }
}

double unit_factor(double size) {
  constexpr int most_exponent = 1000;  // Keeps the factor itself finite and normal.
  if (!std::isfinite(size) || size <= 0) return 1;
  return std::ldexp(1.0, -std::clamp(std::ilogb(size), -most_exponent, most_exponent));
}

}  // namespace covary
