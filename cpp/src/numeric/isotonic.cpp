// The pools are the edges of the lower convex hull of the running sums. Pooling entry by entry
// mispredicts a branch for each, so the hull of each short stretch is found first, by splitting at
// the point farthest below a chord, which vectorises.
#include "numeric/isotonic.hpp"

#include "base/simd.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index stretch = 512, lanes = simd::lanes<double>;

struct Stretch {
  std::vector<Pool>& pools;
  Index offset;
  alignas(64) double sums[stretch + 1 + lanes] = {};

  void split(Index first, Index last) {
    const double sum = sums[last] - sums[first], weight = static_cast<double>(last - first);
    Pack deepest = 0.0, place = 0.0,
         index = Pack::from([&](Index lane) { return first + 1.0 + lane; });
    for (Index i = first + 1; i < last; i += lanes, index = index + 1.0 * lanes) {
      const Pack depth =
          (Pack::load(sums + i) - sums[first]) * weight - (index - 1.0 * first) * sum;
      const Pack is_deeper = (depth < deepest) & (index < 1.0 * last);
      place = select(is_deeper, index, place);
      deepest = select(is_deeper, depth, deepest);
    }
    const double least = deepest.least();
    if (!(least < 0)) return push_pool(pools, {offset + last, sum, weight});
    const auto middle =
        static_cast<Index>(select(Pack(least) < deepest, Pack(1.0 * last), place).least());
    split(first, middle);
    split(middle, last);
  }
};

}  // namespace

void push_values(std::vector<Pool>& pools, const double* values, const double* weights,
                 Range range) {
  const auto push_each = [&](Range part) {
    for (Index i = part.first; i < part.end(); ++i) push_pool(pools, {i + 1, values[i], 1});
  };
  if (weights) {  // Running sums would lose small weights beside large ones.
    for (Index i = range.first; i < range.end(); ++i) {
      push_pool(pools, {i + 1, weights[i] * values[i], weights[i]});
    }
    return;
  }
  Stretch part{pools, 0};
  for (part.offset = range.first; part.offset < range.end(); part.offset += stretch) {
    const Index count = std::min(stretch, range.end() - part.offset);
    Index falls = 0;
    for (Index i = part.offset + 1; i < part.offset + count; ++i) {
      falls += values[i] < values[i - 1];
    }
    if (falls < count / 8) {  // Nearly sorted, so the branches are predictable after all.
      push_each({part.offset, count});
      continue;
    }
    double sum = 0;
    for (Index i = 0; i < count; ++i) part.sums[i + 1] = sum += values[part.offset + i];
    part.split(0, count);
  }
}

}  // namespace covary
