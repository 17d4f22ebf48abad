#include "classify/tree/sample.hpp"

#include <cstring>

#include "classify/tree/column_sorter.hpp"

namespace covary {

template <class Entry>
SortedColumns<Entry>::SortedColumns(const TreeSample& sample, bool on_demand)
    : sample_(sample),
      count_(sample.rows.count),
      row_shift_(sample.class_bits() + 1),
      entries_(static_cast<Entry*>(
                   detail::allocate_aligned(sizeof(Entry) * count_ * sample.data.cols())),
               detail::free_aligned),
      has_missing_(sample.data.cols()) {
  const Index cols = sample.data.cols();
  if (on_demand) {
    check_no_infinity(sample.data);
    for (Index i = 0; i < count_; ++i) rows_.push_back(sample.rows[i]);
    return;
  }
  std::vector<Entry> plain(count_);
  for (Index i = 0; i < count_; ++i) plain[i] = entry_of(sample.rows[i]);
  // A sorter takes as much memory as six columns of entries, so few work at once on long columns.
  constexpr Index long_rows = 1 << 18;
  const Index tasks = std::min(cols, count_ > long_rows ? std::max<Index>(2, cols / 8) : 64);
  parallel_for(tasks, 20.0 * count_ * cols, [&](Index task) {
    ColumnSorter sorter(sample.data, sample.rows);
    const Range own = share(cols, tasks, task);
    for (Index col = own.first; col < own.end(); ++col) {
      Entry* const out = entries_.get() + col * count_;
      has_missing_[col] = sorter.sort(col, [&](Index position, Index place, bool differs) {
        out[position] = plain[place] | differs;
      });
      check_cancelled();
    }
  });
}

template <class Entry>
void SortedColumns<Entry>::demand(Index col, Range range) {
  if (rows_.empty()) return;
  const Index* const rows = &rows_[range.first];
  Entry* const out = entries_.get() + col * count_ + range.first;
  ColumnSorter(sample_.data, {rows, range.count})
      .sort(col, [&](Index position, Index place, bool differs) {
        out[position] = entry_of(rows[place]) | differs;
      });
}

template <class Entry>
void SortedColumns<Entry>::partition(std::span<const std::int32_t> cols, Range range,
                                     const std::uint8_t* goes_right) {
  if (!rows_.empty()) {
    std::stable_partition(rows_.begin() + range.first, rows_.begin() + range.end(),
                          [&](Index row) { return !goes_right[row]; });
    return;
  }
  const double cycles = (20 + 2.0 * range.count) * cols.size();
  const Index parts = task_count(cycles, std::min<Index>(16, std::ssize(cols)));
  parallel_for(parts, cycles, [&](Index part) {
    const Range own = share(std::ssize(cols), parts, part);
    const Scratch<Entry> spare(range.count + 1);
    for (const Index col : cols.subspan(own.first, own.count)) {
      partition_column(col, range, goes_right, spare.data());
    }
  });
}

template <class Entry>
void SortedColumns<Entry>::partition_column(Index col, Range range, const std::uint8_t* goes_right,
                                            Entry* spare) {
  Entry* const first = entries_.get() + col * count_ + range.first;
  const int shift = row_shift_;
  // A rise in the cells is owed to the next entry on each side.
  Entry left_owed = 0, right_owed = 0, *left = first, *right = spare;
  for (const Entry entry : std::span(first, range.count)) {
    const Entry side = goes_right[entry >> shift], other = side ^ 1;
    left_owed |= entry;
    right_owed |= entry;
    *left = entry | (left_owed & 1);
    *right = entry | (right_owed & 1);
    left += other;
    right += side;
    left_owed &= side;
    right_owed &= other;
  }
  std::memcpy(left, spare, (right - spare) * sizeof(Entry));
}

template class SortedColumns<std::uint32_t>;
template class SortedColumns<std::uint64_t>;

}  // namespace covary
