#pragma once

#include <cmath>

#include "numeric/dense.hpp"

namespace covary {

/// The objects that may be among a query's nearest, by squared distances in float32.
class Shortlist {
 public:
  /// The most that may be added once the list is full.
  static constexpr Index overhang = 32;
  static Index capacity(Index wanted) { return std::min<Index>(2 * wanted, 4096) + 16; }
  /// The cells that each of its two arrays needs.
  static Index room(Index wanted) { return capacity(wanted) + overhang + simd::lanes<float>; }

  /// `length` is that of the centred query.
  Shortlist(float* keys, std::int32_t* objects, Index wanted, Index cols, double length)
      : keys_(keys),
        objects_(objects),
        wanted_(wanted),
        slack_(0x1p-22 * length + 1e-18),
        rounding_(1 + 0x1p-23 * (cols + 16)) {}

  /// An object with a greater key need not be added.
  float limit() const { return limit_; }
  bool is_full() const { return size_ >= capacity(wanted_); }
  /// Whether trimming has made little room, as among ties.
  bool is_crowded() const { return 4 * size_ > 3 * capacity(wanted_); }
  void add(float key, std::int32_t object) { keys_[size_] = key, objects_[size_++] = object; }

  /// No object is wanted whose exact key is above `most`, or any at all if that is negative.
  void restrict_to(double most) {
    const double limit = most < 0 ? -1 : widened(most);
    if (limit < std::min<double>(limit_, 1e38)) limit_ = static_cast<float>(limit);
  }

  /// Drops the objects that surely have `wanted` nearer ones.
  void trim() {
    if (size_ <= wanted_) return;
    std::fill_n(keys_ + size_, simd::lanes<float>, std::numeric_limits<float>::infinity());
    // Floats that are not negative are in the order of their bits.
    std::uint32_t low = 0, high = std::bit_cast<std::uint32_t>(limit_);
    while (low < high) {
      const std::uint32_t middle = low + (high - low) / 2;
      const Index count = count_at_most(std::bit_cast<float>(middle));
      count >= wanted_ ? high = middle : low = middle + 1;
      if (count >= wanted_ && count <= wanted_ + wanted_ / 16) break;
    }
    restrict_to(widened(std::bit_cast<float>(high)));
    Index kept = 0;
    for (Index i = 0; i < size_; ++i) {
      objects_[kept] = objects_[i];
      const float key = keys_[kept] = keys_[i];
      kept += key <= limit_;
    }
    size_ = kept;
  }

  /// Empties the list.
  std::span<const std::int32_t> take() { return {objects_, objects_ + std::exchange(size_, 0)}; }

 private:
  /// Bounds a key in one precision by that in the other. Rounding moves a row by 2^-24 of its
  /// length, and a neighbour is hardly longer than its query.
  double widened(double key) const { return std::pow(std::sqrt(key) + slack_, 2) * rounding_; }

  Index count_at_most(float most) const {
    using Pack = simd::Pack<float>;
    Index count = 0;
    for (Index i = 0; i < size_; i += simd::lanes<float>) {
      count += std::popcount(bits_at_most(Pack::load(keys_ + i), Pack(most)));
    }
    return count;
  }

  float* keys_;
  std::int32_t* objects_;
  Index wanted_;
  Index size_ = 0;
  double slack_;
  double rounding_;
  float limit_ = std::numeric_limits<float>::infinity();
};

}  // namespace covary
