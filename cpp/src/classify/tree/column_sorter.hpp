#pragma once

#include <cmath>
#include <numeric>

#include "base/scratch.hpp"
#include "numeric/missing.hpp"
#include "numeric/tiles.hpp"

namespace covary {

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

}  // namespace covary
