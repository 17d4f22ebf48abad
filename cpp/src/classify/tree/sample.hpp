#pragma once

#include <bit>
#include <memory>

#include "base/parallel.hpp"
#include "base/scratch.hpp"
#include "covary/labels.hpp"
#include "numeric/dense.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// The rows that a tree grows on.
struct TreeSample {
  DataView data;
  LabelView labels;
  Weights weights;  ///< Of all the rows of `data`.
  RowSet rows;

  int class_bits() const { return std::bit_width(static_cast<std::size_t>(labels.classes() - 1)); }
  bool fits_32_bits() const {
    return std::bit_width(static_cast<std::size_t>(data.rows())) + class_bits() < 32;
  }
};

/// For each column, the rows in the order of their cells, with NaN last. A node's rows lie in one
/// range of every column. An entry packs a row, its class, and in the lowest bit whether its cell
/// exceeds the one before, so that splits are judged without touching the data.
template <class Entry>
class SortedColumns {
 public:
  /// Throws if a cell is infinite.
  explicit SortedColumns(const TreeSample& sample);

  const Entry* entries(Index col) const { return entries_.get() + col * count_; }
  Index row_of(Entry entry) const { return static_cast<Index>(entry >> row_shift_); }
  Entry class_mask() const { return (Entry{1} << (row_shift_ - 1)) - 1; }
  Index class_of(Entry entry) const { return static_cast<Index>(entry >> 1 & class_mask()); }
  bool has_missing(Index col) const { return has_missing_[col]; }

  /// Moves the rows that `goes_right` marks to the end of `range`, keeping both sides in order.
  void partition(Index col, Range range, const std::uint8_t* goes_right, Entry* spare);

 private:
  Index count_;
  int row_shift_;
  std::unique_ptr<Entry[], void (*)(void*)> entries_;
  std::vector<char> has_missing_;
};

}  // namespace covary
