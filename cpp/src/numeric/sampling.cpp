#include "numeric/sampling.hpp"

#include <algorithm>
#include <numeric>

#include "base/checks.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"

namespace covary {

Matrix gather_rows(const DataView& data, const std::vector<Index>& rows) {
  Matrix result(std::ssize(rows), data.cols());
  parallel_blocks(result.rows(), 16, 1.0 * data.cols(), [&](Range part) {
    data.visit([&](auto source) {
      for (Index i = part.first; i < part.end(); ++i) {
        for (Index col = 0; col < source.cols; ++col) result(i, col) = source(rows[i], col);
      }
    });
  });
  return result;
}

Sample representative_rows(Index rows, Weights weights, Index most, std::uint64_t seed) {
  Sample sample;
  if (rows - std::ranges::count(weights, 0.0) <= most) {
    for (Index row = 0; row < rows; ++row) {
      if (weight_of(weights, row) == 0) continue;
      sample.rows.push_back(row);
      sample.weights.push_back(weight_of(weights, row));
    }
    return sample;
  }
  const double total =
      weights.empty() ? rows : std::accumulate(weights.begin(), weights.end(), 0.0);
  return rows_within({0, total, total}, rows, weights, most, seed);
}

Sample rows_within(Stretch own, Index rows, Weights weights, Index most, std::uint64_t seed) {
  Sample sample;
  Random random(seed);  // A fixed place in each stretch could fall in step with the rows' order.
  double passed = own.first;
  for (Index stretch = 0, row = 0; stretch < most; ++stretch) {
    const double place = (stretch + random.uniform()) / most * own.total;
    if (place < own.first || (place >= own.end && own.end < own.total)) continue;
    for (; row + 1 < rows && passed + weight_of(weights, row) <= place; ++row) {
      passed += weight_of(weights, row);
    }
    sample.rows.push_back(row);
  }
  sample.weights.assign(sample.rows.size(), own.total / most);
  return sample;
}

}  // namespace covary
