#include "cluster/kmeans/cluster_sums.hpp"

#include "base/checks.hpp"
#include "base/scratch.hpp"

namespace covary {

ClusterSums::ClusterSums(Index clusters, Index cols)
    : cols_(cols),
      width_(simd::padded<double>(cols)),
      cells_(RowMatrix::Zero(clusters, width_ + 2 * pack)) {}

void ClusterSums::add(const DataView& data, Weights weights, RowSet rows,
                      const std::int32_t* labels, const Origin& anchors) {
  using Pack = simd::Pack<double>;
  constexpr Index l1_cells = 2048;
  const Index width = width_, stride = cells_.cols();
  const Index block_rows = std::clamp<Index>(l1_cells / width / pack * pack, pack, 128);
  const Scratch<double> cells(block_rows * width);
  const Padded<double> tile{cells.data(), width};
  const Pack weight_lane = Pack::from([](Index i) { return i == 0; });
  const Pack rows_lane = Pack::from([](Index i) { return i == 1; });
  double* const all_totals = cells_.data();

  for (Index first = 0; first < rows.count; first += block_rows) {
    const RowSet block = rows.part({first, std::min(block_rows, rows.count - first)});
    load_rows(data, block, {0, cols_}, anchors, tile, labels + first);
    for (Index i = 0; i < block.count; ++i) {
      const double weight = weight_of(weights, block[i]);
      if (weight == 0) continue;
      double* totals = all_totals + labels[first + i] * stride;
      Pack squares = 0.0;
      for (Index j = 0; j < width; j += pack) {
        const Pack cell = Pack::load(tile.row(i) + j), weighted = cell * weight;
        weighted.add_to(totals + j);
        squares = fma(weighted, cell, squares);
      }
      squares.add_to(totals + width);
      fma(weight_lane, weight, rows_lane).add_to(totals + width + pack);
    }
  }
}

void ClusterSums::add(Index cluster, double weight, const RowVector& offset,
                      double squares_about_mean) {
  cells_.row(cluster).head(cols_) += weight * offset;
  cells_(cluster, width_) += squares_about_mean + weight * offset.squaredNorm();
  cells_(cluster, width_ + pack) += weight;
  cells_(cluster, width_ + pack + 1) += weight > 0;
}

}  // namespace covary
