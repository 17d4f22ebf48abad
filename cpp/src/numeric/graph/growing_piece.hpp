#pragma once

#include <numeric>

#include "numeric/graph/graph.hpp"

namespace covary {

/// Prim (1957): one piece grows by its nearest object.
class GrowingPiece {
 public:
  explicit GrowingPiece(Index count) : objects_(count) {
    std::iota(objects_.begin(), objects_.end(), 0);
    pad();
  }

  /// The latest to join, and those that were outside at the last `pack`.
  const Places& objects() const { return objects_; }

  /// Takes in one more, and returns its link. The `table` is among `objects()`.
  Link grow(const Table& table) {
    constexpr Index most_tasks = 8;
    const Index count = table.rows();
    const double cycles = 3 * table.cycles() * count;
    const Index tasks = task_count(cycles, most_tasks);
    Collector::Entry found[most_tasks];
    barriers_[latest_] = infinity;
    const auto search = [&](Index task) {
      found[task] = offer(table, share(count, tasks, task, width));
    };
    tasks > 1 ? parallel_for(tasks, cycles, search) : search(0);
    latest_ = std::min_element(found, found + tasks)->second;
    return {static_cast<std::int32_t>(sources_[latest_]), objects_[latest_], distances_[latest_]};
  }

  /// Forgets the objects that have joined, but for the latest.
  void pack() {
    Index size = 0;
    for (Index i = 0, previous = latest_; i < std::ssize(objects_); ++i) {
      if (barriers_[i] > 0) continue;
      if (i == previous) latest_ = size;
      objects_[size] = objects_[i], distances_[size] = distances_[i];
      sources_[size++] = sources_[i];
    }
    objects_.resize(size);
    pad();
  }

 private:
  using Pack = simd::Pack<double>;
  static constexpr Index width = Table::step, lanes = simd::lanes<double>;

  void pad() {
    barriers_.assign(round_up(std::ssize(objects_), width), infinity);
    std::fill_n(barriers_.begin(), objects_.size(), 0.0);
    distances_.resize(barriers_.size(), infinity);
    sources_.resize(barriers_.size());
  }

  /// Offers the latest object to some others, and returns the first that is nearest the piece.
  Collector::Entry offer(const Table& table, Range others) {
    constexpr Index run = 16 * width;
    alignas(64) double cells[run + lanes];
    const Pack source = 1.0 * objects_[latest_];
    Collector::Entry best{infinity, 0};
    for_each_block(others, run, [&](Range cols) {
      table.fill({latest_, 1}, cols, {cells, run});
      std::fill_n(cells + cols.count, lanes, infinity);
      double *const distances = &distances_[cols.first], *const sources = &sources_[cols.first];
      const double* const barriers = &barriers_[cols.first];
      Pack least = infinity, places = 0.0;
      Pack place = Pack::from([&](Index j) { return cols.first + j; });
      for (Index i = 0; i < cols.count; i += lanes, place = place + 1.0 * lanes) {
        const Pack cell = Pack::load(cells + i), known = Pack::load(distances + i);
        select(cell < known, source, Pack::load(sources + i)).store(sources + i);
        min(cell, known).store(distances + i);
        const Pack open = min(cell, known) + Pack::load(barriers + i);
        places = select(open < least, place, places);
        least = min(least, open);
      }
      const double key = least.least();
      if (key < best.first) best = {key, first_place(key, least, places)};
    });
    return best;
  }

  Places objects_;
  Index latest_ = 0;
  // By place among `objects_`.
  Vector distances_;
  Vector sources_;
  Vector barriers_;  ///< Infinite within the piece and past the end, else 0.
};

}  // namespace covary
