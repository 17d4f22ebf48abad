#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "covary/cluster_quality.hpp"
#include "numeric/distance/product_table.hpp"
#include "numeric/tiles.hpp"

namespace covary {
namespace {

constexpr Index side = 2 * Table::step;

/// Adds each row of a tile to the sums of that row's cluster, which have a lane for each column.
void add_rows(const double* tile, Range rows, const LabelView& labels, Padded<double> sums) {
  for (Index i = 0; i < rows.count; ++i) {
    double* const target = sums.row(labels[rows.first + i]);
    for (Index j = 0; j < side; j += simd::lanes<double>) {
      simd::Pack<double>::load(tile + i * side + j).add_to(target + j);
    }
  }
}

double silhouette(MatrixView<const double> sums, Index col, Index own, const Vector& sizes) {
  if (sizes[own] == 1) return 0;
  double apart = infinity;
  for (Index cluster = 0; cluster < sums.rows; ++cluster) {
    if (cluster == own || sizes[cluster] == 0) continue;
    apart = std::min(apart, sums(cluster, col) / sizes[cluster]);
  }
  const double within = sums(own, col) / (sizes[own] - 1);
  if (std::isinf(within) || std::isinf(apart)) fail({"the distances overflow; rescale the data"});
  return within == apart ? 0 : (apart - within) / std::max(within, apart);
}

/// Measures each pair once, for both its objects, so needs everyone's sums at once.
RowMatrix sums_by_halves(const Table& table, const LabelView& labels) {
  const Index count = table.rows(), clusters = labels.classes(), strips = ceil_div(count, side);
  RowMatrix sums = RowMatrix::Zero(clusters, strips * side);
  for_each_block({0, count}, side, [&](Range rows) {
    const Index later = strips - rows.first / side;
    const double cycles = table.cycles() * side * side * later;
    const Index tasks = task_count(cycles, std::min<Index>(16, later));
    RowMatrix own = RowMatrix::Zero(tasks * clusters, side);
    parallel_for(tasks, cycles, [&](Index task) {
      alignas(64) double tile[side * side] = {}, turned[side * side] = {};
      const Range part = share(count - rows.first, tasks, task, side);
      for_each_block({rows.first + part.first, part.count}, side, [&](Range cols) {
        table.fill(rows, cols, {tile, side});
        add_rows(tile, rows, labels, {&sums(0, cols.first), sums.cols()});
        if (cols.first == rows.first) return;
        pack({tile, cols.count, rows.count, 1, side}, {turned, side});
        add_rows(turned, cols, labels, {&own(task * clusters, 0), side});
      });
    });
    for (Index task = 0; task < tasks; ++task) {
      sums.middleCols(rows.first, side) += own.middleRows(task * clusters, clusters);
    }
  });
  return sums;
}

}  // namespace

Vector silhouettes(const DataView& data, const LabelView& labels, const Metric& metric) {
  const TrainingSet set(data, metric);
  const Index count = set.size(), clusters = labels.classes();
  check_labels(labels, count);
  Vector sizes(clusters), result(count);
  for (Index i = 0; i < count; ++i) ++sizes[labels[i]];
  const Index present = clusters - std::ranges::count(sizes, 0.0);
  if (present < 2 || present == count) {
    fail({"Number of labels is ", present, ", but silhouettes need from 2 to n_samples - 1"});
  }

  const Objects& objects = set.objects();
  const auto products =
      product_table(objects.space, objects.rows, objects.rows, Precision::float64);
  const Table& table = products ? *products : set.table();
  constexpr Index most_halved_clusters = 64;
  if (clusters <= most_halved_clusters || clusters <= data.cols() / 16) {
    const RowMatrix sums = sums_by_halves(table, labels);
    for (Index i = 0; i < count; ++i) result[i] = silhouette(view(sums), i, labels[i], sizes);
    return result;
  }
  parallel_blocks(count, side, table.cycles() * count, [&](Range cols) {
    alignas(64) double tile[side * side] = {};
    RowMatrix sums = RowMatrix::Zero(clusters, side);
    for_each_block({0, count}, side, [&](Range rows) {
      table.fill(rows, cols, {tile, side});
      add_rows(tile, rows, labels, {sums.data(), side});
    });
    for (Index i = cols.first; i < cols.end(); ++i) {
      result[i] = silhouette(view(sums), i - cols.first, labels[i], sizes);
    }
  });
  return result;
}

}  // namespace covary
