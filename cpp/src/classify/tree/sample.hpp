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
  /// Throws if a cell is infinite. Columns that are sorted `on_demand`, node by node, cost less if
  /// each node looks at only a few.
  SortedColumns(const TreeSample& sample, bool on_demand);

  /// Makes a node's entries in `col` ready to be read.
  void demand(Index col, Range range);

  const Entry* entries(Index col) const { return entries_.get() + col * count_; }
  Index row_of(Entry entry) const { return static_cast<Index>(entry >> row_shift_); }
  Entry class_mask() const { return (Entry{1} << (row_shift_ - 1)) - 1; }
  Index class_of(Entry entry) const { return static_cast<Index>(entry >> 1 & class_mask()); }
  bool may_have_missing(Index col) const { return !rows_.empty() || has_missing_[col]; }

  /// Moves the rows that `goes_right` marks to the end of `range`, keeping both sides in order.
  void partition(std::span<const std::int32_t> cols, Range range, const std::uint8_t* goes_right);

 private:
  Entry entry_of(Index row) const {
    return static_cast<Entry>(row << row_shift_ | sample_.labels[row] << 1);
  }
  void partition_column(Index col, Range range, const std::uint8_t* goes_right, Entry* spare);

  const TreeSample& sample_;
  std::vector<Index> rows_;  ///< Of the nodes, if columns are sorted on demand.
  Index count_;
  int row_shift_;
  std::unique_ptr<Entry[], void (*)(void*)> entries_;
  std::vector<char> has_missing_;
};

}  // namespace covary
