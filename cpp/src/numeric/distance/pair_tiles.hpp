#pragma once

#include <memory>

#include "numeric/distance/table.hpp"

namespace covary {

/// A number for each pair of objects: the upper triangle, in square tiles that lie strip by strip.
/// The tiles on the diagonal are whole, with a zero diagonal. Padding is zero.
template <class T>
class PairTiles {
 public:
  static constexpr Index side = 64;

  /// Not yet filled in. `way_out` is for the error if it does not fit in memory.
  PairTiles(Index count, std::string_view way_out) : count_(count), strips_(ceil_div(count, side)) {
    const double bytes = 0.5 * strips_ * (strips_ + 1) * side * side * sizeof(T);
    require_memory(bytes, "a number for each pair of objects", way_out);
    cells_.reset(static_cast<T*>(detail::allocate_aligned(static_cast<std::size_t>(bytes))));
  }
  /// The dissimilarities times `factor`.
  PairTiles(const Table& table, double factor, std::string_view way_out)
      : PairTiles(table.rows(), way_out) {
    for_each_chunk(table.cycles() + 1, [&](Index, Range strips) {
      alignas(64) double cells[side * side];
      for_each_tile(strips, [&](Range rows, Range cols, T* tile) {
        if (rows.count < side || cols.count < side) std::fill_n(cells, side * side, 0.0);
        table.fill(rows, cols, {cells, side});
        for (Index i = 0; i < side && cols.count < side; ++i) {
          std::fill(cells + i * side + cols.count, cells + (i + 1) * side, 0.0);
        }
        for (Index i = 0; i < side && rows.first == cols.first; ++i) {
          cells[i * side + i] = 0;
          for (Index j = 0; j < i; ++j) cells[i * side + j] = cells[j * side + i];
        }
        for (Index i = 0; i < side * side; ++i) tile[i] = static_cast<T>(cells[i] * factor);
      });
    });
  }

  Index count() const { return count_; }
  Index padded() const { return strips_ * side; }
  Range objects_of(Index strip) const {
    return {strip * side, std::min(side, count_ - strip * side)};
  }
  T* tile(Index strip, Index across) const {
    return cells_.get() + (strip * (2 * strips_ - strip - 1) / 2 + across) * side * side;
  }

  /// How many runs of strips `for_each_chunk` makes. It depends on the size alone.
  Index chunks(double cycles_per_pair) const {
    return task_count(cycles(cycles_per_pair), std::min<Index>(16, strips_ / 2));
  }
  /// Calls `visit(chunk, strips)` in parallel, on runs of about equal area.
  template <class Visit>
  void for_each_chunk(double cycles_per_pair, Visit&& visit) const {
    const Index count = chunks(cycles_per_pair);
    const auto edge = [&](Index chunk) {
      return strips_ - std::lround(strips_ * std::sqrt(1 - 1.0 * chunk / count));
    };
    parallel_for(count, cycles(cycles_per_pair), [&](Index chunk) {
      visit(chunk, Range{edge(chunk), edge(chunk + 1) - edge(chunk)});
    });
  }
  /// Calls `visit(rows, cols, tile)` in order.
  template <class Visit>
  void for_each_tile(Range strips, Visit&& visit) const {
    for (Index strip = strips.first; strip < strips.end(); ++strip) {
      if (strips_ > 16) check_cancelled();
      for (Index across = strip; across < strips_; ++across) {
        visit(objects_of(strip), objects_of(across), tile(strip, across));
      }
    }
  }
  Range all_strips() const { return {0, strips_}; }

 private:
  struct Release {
    void operator()(T* cells) const { detail::free_aligned(cells); }
  };
  double cycles(double per_pair) const { return per_pair * padded() * padded() / 2; }

  Index count_;
  Index strips_;
  std::unique_ptr<T, Release> cells_;
};

}  // namespace covary
