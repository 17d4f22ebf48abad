#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "covary/matrix.hpp"

namespace covary {

/// The class of each row, as a code from 0 to `classes() - 1`. The default is one class for all.
class LabelView {
 public:
  LabelView() = default;
  LabelView(std::span<const std::int32_t> codes, Index classes)
      : wide_(codes.data()), size_(std::ssize(codes)), classes_(classes) {}
  LabelView(std::span<const std::uint8_t> codes, Index classes)
      : narrow_(codes.data()), size_(std::ssize(codes)), classes_(classes) {}

  Index size() const { return size_; }
  Index classes() const { return classes_; }
  std::int32_t operator[](Index row) const {
    return narrow_ ? narrow_[row] : wide_ ? wide_[row] : 0;
  }

 private:
  const std::int32_t* wide_ = nullptr;
  const std::uint8_t* narrow_ = nullptr;
  Index size_ = 0;
  Index classes_ = 1;
};

/// Codes for labels of any fixed width, at one byte a row while there are at most 256 classes.
class LabelCodes {
 public:
  /// Numbers the distinct byte strings among the rows of `items` in order of first appearance.
  explicit LabelCodes(MatrixView<const std::byte> items);

  /// The first row with each distinct item.
  const std::vector<Index>& first_rows() const { return first_rows_; }
  /// Turns each code `c` into `new_codes[c]`, one of `classes`.
  void renumber(std::span<const Index> new_codes, Index classes);
  LabelView view() const;

 private:
  void widen();

  std::vector<std::uint8_t> narrow_;
  std::vector<std::int32_t> wide_;
  std::vector<Index> first_rows_;
  Index classes_ = 0;
};

}  // namespace covary
