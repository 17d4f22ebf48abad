#include <numeric>

#include "base/checks.hpp"
#include "covary/cluster_quality.hpp"

namespace covary {

double adjusted_rand_index(const LabelView& first, const LabelView& second) {
  const Index count = first.size();
  if (second.size() != count) {
    fail({"the labels have inconsistent numbers of samples: ", count, " and ", second.size()});
  }
  check_labels(first, count);
  check_labels(second, count);

  // Each object counts its pairs with earlier ones, a cluster of the first partition at a time.
  std::vector<Index> ends(first.classes() + 1), sizes(second.classes());
  std::int64_t in_first = 0, in_second = 0, in_both = 0;
  for (Index i = 0; i < count; ++i) {
    in_first += ends[first[i] + 1]++;
    in_second += sizes[second[i]]++;
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<std::int32_t> grouped(count);
  for (Index i = 0; i < count; ++i) grouped[ends[first[i]]++] = second[i];
  std::ranges::fill(sizes, 0);
  for (Index cluster = 0, start = 0; cluster < first.classes(); start = ends[cluster++]) {
    for (Index i = start; i < ends[cluster]; ++i) in_both += sizes[grouped[i]]++;
    for (Index i = start; i < ends[cluster]; ++i) sizes[grouped[i]] = 0;
  }

  const double both = in_both, only_first = in_first - in_both, only_second = in_second - in_both;
  const double neither = count * (count - 1) / 2 - in_first - in_second + in_both;
  if (only_first == 0 && only_second == 0) return 1;
  return 2 * (both * neither - only_first * only_second) /
         ((both + only_first) * (only_first + neither) +
          (both + only_second) * (only_second + neither));
}

}  // namespace covary
