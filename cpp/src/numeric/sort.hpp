#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "numeric/dense.hpp"

namespace covary {

/// By the member `key`, and stable. Deals the entries into buckets of equal width, which leaves
/// little to do.
template <class Keyed>
void sort_keyed(std::span<Keyed> entries, std::span<Keyed> spare, int depth = 0) {
  constexpr Index few = 24, most_buckets = 4096;
  const Index size = std::ssize(entries);
  const auto by_insertion = [&] {
    for (Index i = 1; i < size; ++i) {
      const Keyed entry = entries[i];
      Index j = i;
      for (; j > 0 && entry.key < entries[j - 1].key; --j) entries[j] = entries[j - 1];
      entries[j] = entry;
    }
  };
  if (size <= few) return by_insertion();
  double low = infinity, high = -infinity;
  for (const Keyed& entry : entries) {
    low = std::min(low, entry.key);
    high = std::max(high, entry.key);
  }
  if (low == high) return;
  const Index buckets = std::min(size, most_buckets);
  const double factor = (buckets - 1) / (high - low);
  if (depth > 4 || !(factor < infinity)) {
    return void(std::ranges::stable_sort(entries, {}, &Keyed::key));
  }
  const auto bucket = [&](const Keyed& entry) {
    return static_cast<Index>((entry.key - low) * factor);
  };
  std::vector<std::uint32_t> starts(buckets + 1);
  for (const Keyed& entry : entries) ++starts[bucket(entry)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (Index i = size - 1; i >= 0; --i) spare[--starts[bucket(entries[i])]] = entries[i];
  parallel_blocks(buckets, 256, depth ? 0 : 40.0 * size / buckets, [&](Range part) {
    std::copy(spare.data() + starts[part.first], spare.data() + starts[part.end()],
              entries.data() + starts[part.first]);
    for (Index i = part.first; i < part.end(); ++i) {
      const Index count = starts[i + 1] - starts[i];
      if (count > few) {
        sort_keyed(entries.subspan(starts[i], count), spare.subspan(starts[i], count), depth + 1);
      }
    }
  });
  by_insertion();
}

}  // namespace covary
