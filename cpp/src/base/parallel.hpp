// The one way to use threads. A caller cuts its work into tasks by the problem's size alone, and
// combines their results in task order, so the bits never depend on the number of threads.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include "base/function_ref.hpp"
#include "covary/runtime.hpp"

namespace covary {

/// Jobs of fewer CPU cycles than this run inline: handing them over would cost more than it saves.
inline constexpr double min_parallel_cycles = 25e3;

/// Runs `task(0)` to `task(count - 1)`, which cost about `cycles` in all. Runs inline if the job is
/// small, nested in another, or the pool is serving another thread. Rethrows a task's exception.
void parallel_for(Index count, double cycles, FunctionRef<void(Index)> task);

/// Lets a long task be cancelled, by the progress callback or by the failure of a sibling.
void check_cancelled();

/// Tells this thread's progress callback, if any, of a finished iteration.
void report(const Progress& progress);
void heartbeat();

constexpr Index ceil_div(Index size, Index step) {
  return (size + step - 1) / step;
}
constexpr Index round_up(Index size, Index step) {
  return ceil_div(size, step) * step;
}

struct Range {
  Index first = 0;
  Index count = 0;

  Index end() const { return first + count; }
};

/// Part `part` of `parts` near-equal ranges that cover `size` and start on multiples of `step`.
inline Range share(Index size, Index parts, Index part, Index step = 1) {
  const Index steps = ceil_div(size, step);
  const Index first = std::min(size, steps * part / parts * step);
  return {first, std::min(size, steps * (part + 1) / parts * step) - first};
}

/// Calls `visit` on each piece of `range`, of at most `size`, with a chance to cancel in between.
template <class Visit>
void for_each_block(Range range, Index size, Visit&& visit) {
  constexpr Index blocks_between_checks = 16;
  for (Index first = range.first, done = 0; first < range.end(); first += size) {
    visit(Range{first, std::min(size, range.end() - first)});
    if (++done % blocks_between_checks == 0) check_cancelled();
  }
}

/// How many tasks to cut a job of `cycles` into: a power of two, from 1 to `most`.
inline Index task_count(double cycles, Index most = 64) {
  const double worthwhile = std::min<double>(2 * cycles / min_parallel_cycles, most);
  return worthwhile < 2 ? 1 : std::bit_floor(static_cast<std::size_t>(worthwhile));
}

/// Calls `visit` on blocks of at most `block` of `size` independent items, in parallel.
template <class Visit>
void parallel_blocks(Index size, Index block, double cycles_per_item, Visit&& visit) {
  const double cycles = cycles_per_item * static_cast<double>(size);
  const Index tasks = task_count(cycles, std::min<Index>(256, ceil_div(size, block)));
  if (tasks == 1) return for_each_block({0, size}, block, visit);
  parallel_for(tasks, cycles,
               [&](Index task) { for_each_block(share(size, tasks, task, block), block, visit); });
}

}  // namespace covary
