#include "classify/tree/sample.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include "numeric/missing.hpp"

namespace covary {
namespace {

/// Sorts by a short key that keeps the order, and then exactly among equal keys.
class ColumnSorter {
 public:
  struct Item {
    std::uint32_t key;
    std::uint32_t place;  ///< Among the rows.
  };

  ColumnSorter(const DataView& data, RowSet rows)
      : data_(data), rows_(rows), count_(rows.count), memory_(2 * count_), cells_(count_) {}

  /// Calls `emit(position, place, differs)` for each row in order. Returns whether a cell is NaN.
  template <class Emit>
  bool sort(Index col, Emit emit) {
    Item *items = memory_.data(), *spare = items + count_;
    const Keys keys = make_keys(col, items);
    const Index present = keys.present;
    const int digit = std::min(count_ < 4096 ? 8 : 11, std::max(keys.bits, 1));
    const int dropped = std::max(0, keys.bits - 3 * digit);
    for (Index i = present; i < count_; ++i) emit(i, items[i].place, i == present);
    if (present <= most_ranked) {
      deal_by_rank(items, spare, present);
      std::swap(items, spare);
    }
    for (int shift = dropped; shift < keys.bits && present > most_ranked; shift += digit) {
      if (deal(items, spare, present, shift, digit)) std::swap(items, spare);
    }
    if (keys.are_exact) {
      for (Index i = 0; i < present; ++i) {
        emit(i, items[i].place, i > 0 && items[i].key != items[i - 1].key);
      }
      return present < count_;
    }
    const auto cell = [&](const Item& item) { return cells_[item.place]; };
    for (Index first = 0, end; first < present; first = end) {
      for (end = first + 1; end < present && !((items[end].key ^ items[first].key) >> dropped);)
        ++end;
      const std::span run(items + first, items + end);
      if (end > first + 1 && !std::ranges::is_sorted(run, {}, cell))
        std::ranges::sort(run, {}, cell);
      emit(first, items[first].place, true);
      for (Index i = first + 1; i < end; ++i) {
        emit(i, items[i].place, cell(items[i]) > cell(items[i - 1]));
      }
    }
    return present < count_;
  }

 private:
  struct Keys {
    Index present;
    int bits;
    bool are_exact;
  };

  /// Small whole numbers are their own keys. Others go by their distance from a typical cell, as a
  /// float. Missing cells are put at the end.
  Keys make_keys(Index col, Item* items) {
    constexpr double most_exact = 1 << 22, rounder = 0x1.8p52;
    data_.visit([&](auto data) {
      for (Index i = 0; i < count_; ++i) cells_[i] = data(rows_[i], col);
    });
    using Pack = simd::Pack<double>;
    Pack lows = infinity, highs = infinity, fractions = 0.0;
    for (Index i = 0; i < count_; i += simd::lanes<double>) {
      const Pack pack =
          i + simd::lanes<double> <= count_
              ? Pack::load(&cells_[i])
              : Pack::from([&](Index j) { return cells_[std::min(i + j, count_ - 1)]; });
      lows = select(pack < lows, pack, lows);
      highs = select(pack * -1.0 < highs, pack * -1.0, highs);
      fractions = fractions + abs(pack + rounder - rounder - pack);
    }
    const double low = lows.least(), high = -highs.least();
    if (low == -infinity || high == infinity) fail_infinite(data_);
    if (fractions.sum() == 0 && high - low < most_exact) {
      for (std::uint32_t i = 0; i < count_; ++i) {
        items[i] = {static_cast<std::uint32_t>(static_cast<std::int32_t>(cells_[i] - low)), i};
      }
      return {count_, static_cast<int>(std::bit_width(static_cast<unsigned>(high - low))), true};
    }
    const double a = cells_[0], b = cells_[count_ / 2], c = cells_[count_ - 1];
    const double middle = std::fmax(std::fmin(a, b), std::fmin(std::fmax(a, b), c));
    const double center = std::isnan(middle) ? low : middle;
    const double factor = high > low ? unit_factor(high / 2 - low / 2) : 1;
    Index present = 0;
    for (std::uint32_t i = 0, last = count_; i < count_; ++i) {
      const auto bits = std::bit_cast<std::uint32_t>(
          static_cast<float>(cells_[i] * factor - center * factor) + 0.0f);
      const Item item{bits ^ (-(bits >> 31) | 0x80000000), i};
      (std::isnan(cells_[i]) ? items[--last] : items[present++]) = item;
    }
    return {present, 32, false};
  }

  /// Counting the keys below each takes no branches and no table, which suits a few items.
  static constexpr Index most_ranked = 96;
  static void deal_by_rank(const Item* items, Item* out, Index count) {
    std::uint32_t keys[most_ranked], ranks[most_ranked] = {};
    std::uint8_t ties[most_ranked] = {};
    const Index padded = round_up(count, 16);
    for (Index i = 0; i < padded; ++i) keys[i] = items[std::min(i, count - 1)].key;
    for (Index first = 0; first < padded; first += 16) {
      for (Index j = 0; j < count; ++j) {
        for (Index i = first; i < first + 16; ++i) ranks[i] += keys[j] < keys[i];
      }
    }
    for (Index i = 0; i < count; ++i) out[ranks[i] + ties[ranks[i]]++] = items[i];
  }

  /// One stable pass of a radix sort. Returns false, having moved nothing, if none is needed.
  static bool deal(const Item* items, Item* out, Index count, int shift, int bits) {
    // Two halves with counters of their own, so that a run of equal digits waits half as long.
    const std::uint32_t mask = (1 << bits) - 1;
    const Index half = count / 2;
    std::uint32_t starts[2 << 11];
    std::fill_n(starts, 2 << bits, 0);
    const auto slot = [&](Index i, int side) -> std::uint32_t& {
      return starts[2 * (items[i].key >> shift & mask) + side];
    };
    for (Index i = 0; i < half; ++i) ++slot(i, 0), ++slot(half + i, 1);
    if (count % 2) ++slot(count - 1, 1);
    if (count == 0 || slot(0, 0) + slot(0, 1) == count) return false;
    std::exclusive_scan(starts, starts + (2 << bits), starts, 0u);
    for (Index i = 0; i < half; ++i) {
      out[slot(i, 0)++] = items[i];
      out[slot(half + i, 1)++] = items[half + i];
    }
    if (count % 2) out[slot(count - 1, 1)] = items[count - 1];
    return true;
  }

  const DataView& data_;
  RowSet rows_;
  Index count_;
  Scratch<Item> memory_;
  Scratch<double> cells_;
};

}  // namespace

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
