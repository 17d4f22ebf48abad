// B'B in one pass. Tall data is cut into chunks of rows with sums of their own. When those sums
// would be large there are few chunks, and the threads share out their columns too.
#include <vector>

#include "numeric/centred.hpp"
#include "numeric/lane_products.hpp"
#include "numeric/panel_products.hpp"

namespace covary {
namespace {

template <class Accumulator>
CrossProducts accumulate(const Centred& b, double cycles) {
  // At this many rows for each row of a chunk's sums, all the sums are under 4% of the input.
  constexpr Index rows_per_sum = 32;
  const Index most = b.rows() / (rows_per_sum * (b.cols() + b.groups.classes()));
  const Index least = Accumulator::most_parts(b) <= 2 ? 2 : 1;  // Few columns to share out.
  const Index chunks = task_count(cycles, std::clamp<Index>(most, least, 32));
  const Index parts = std::min(Accumulator::most_parts(b),
                               task_count(cycles) > chunks ? ceil_div(num_threads(), chunks) : 1);
  std::vector<std::optional<Accumulator>> sums(chunks);
  if (parts > 1) {
    for (auto& sum : sums) sum.emplace(b);
  }
  parallel_for(chunks * parts, cycles, [&](Index task) {
    const Index chunk = task / parts;
    if (parts == 1) sums[chunk].emplace(b);
    sums[chunk]->add(share(b.rows(), chunks, chunk), task % parts, parts);
  });
  for (Index chunk = 1; chunk < chunks; ++chunk) sums[0]->merge(*sums[chunk]);
  return sums[0]->finish();
}

}  // namespace

CrossProducts cross_products(const Centred& b, Precision precision) {
  return with_precision(precision, [&]<class T>() {
    const double cols = static_cast<double>(b.cols());
    const double cycles = b.rows() * (cols / 2 + product_cycles<T>(cols * cols / 2));
    return LaneProducts<T>::suits(b) ? accumulate<LaneProducts<T>>(b, cycles)
                                     : accumulate<PanelProducts<T>>(b, cycles + 8.0 * b.rows());
  });
}

Matrix cross_products(MatrixView<const double> b) {
  if (b.rows == 0) return Matrix(b.cols, b.cols);
  return cross_products({b, Origin(Vector(b.cols))}, Precision::float64).products;
}

}  // namespace covary
