// What can be read from a finished tree. Nothing recurses, since a tree may be as deep as it is
// wide.
#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "covary/hierarchy.hpp"
#include "numeric/distance/table.hpp"
#include "numeric/graph/graph.hpp"
#include "numeric/origin.hpp"

namespace covary {
namespace {

Index child(const Matrix& tree, Index row, Index side) {
  return static_cast<Index>(tree(row, side));
}

/// Checks the tree, and returns the size of every cluster.
Places cluster_sizes(const Matrix& tree) {
  if (tree.cols() != 4 || tree.rows() < 1 || tree.rows() >= Index{1} << 30) {
    fail({"a linkage matrix has 4 columns and a row for each merge; got ", tree.rows(), " x ",
          tree.cols()});
  }
  const Index count = tree.rows() + 1;
  Places sizes(2 * count - 1, 0);
  std::fill_n(sizes.begin(), count, 1);
  std::vector<char> is_merged(sizes.size());
  for (Index row = 0; row < tree.rows(); ++row) {
    for (const Index side : {0, 1}) {
      const double cell = tree(row, side);
      if (!(cell >= 0 && cell < count + row) || cell != std::floor(cell) ||
          std::exchange(is_merged[child(tree, row, side)], true)) {
        fail({"row ", row, " of the linkage matrix merges cluster ", cell,
              ", which does not exist then"});
      }
      sizes[count + row] += sizes[child(tree, row, side)];
    }
    if (!(tree(row, 2) >= 0 && tree(row, 2) < infinity) || tree(row, 3) != sizes[count + row]) {
      fail({"row ", row, " of the linkage matrix has the height ", tree(row, 2), " and the size ",
            tree(row, 3), ", but merges ", sizes[count + row], " objects at a finite height"});
    }
  }
  return sizes;
}

/// `is_made(row)` must hold for a merge's parts if it does for the merge.
template <class IsMade>
Places labels_of(const Matrix& tree, IsMade is_made) {
  const Index count = tree.rows() + 1;
  Places tops(2 * count - 1), numbers(tops.size(), -1);
  tops.back() = static_cast<std::int32_t>(2 * count - 2);
  for (Index row = count - 2; row >= 0; --row) {
    for (const Index side : {0, 1}) {
      const auto part = static_cast<std::int32_t>(child(tree, row, side));
      tops[part] = is_made(row) ? tops[count + row] : part;
    }
  }
  Places labels(count);
  for (std::int32_t i = 0, next = 0; i < count; ++i) {
    if (numbers[tops[i]] < 0) numbers[tops[i]] = next++;
    labels[i] = numbers[tops[i]];
  }
  return labels;
}

/// Where each cluster starts, from the left.
Places starts_of(const Matrix& tree) {
  const Places sizes = cluster_sizes(tree);
  Places starts(sizes.size(), 0);
  for (Index row = tree.rows() - 1; row >= 0; --row) {
    const Index left = child(tree, row, 0), start = starts[tree.rows() + 1 + row];
    starts[left] = static_cast<std::int32_t>(start);
    starts[child(tree, row, 1)] = starts[left] + sizes[left];
  }
  return starts;
}

}  // namespace

Places cut_tree(const Matrix& tree, Index n_clusters) {
  cluster_sizes(tree);
  const Index count = tree.rows() + 1;
  if (n_clusters < 1 || n_clusters > count) {
    fail({"n_clusters=", n_clusters, " must be between 1 and the ", count, " objects"});
  }
  return labels_of(tree, [&](Index row) { return row < count - n_clusters; });
}

Places cut_tree_at(const Matrix& tree, double height) {
  std::vector<char> is_low(cluster_sizes(tree).size(), true);
  if (std::isnan(height)) fail({"height is NaN"});
  const Index count = tree.rows() + 1;
  for (Index row = 0; row < tree.rows(); ++row) {
    is_low[count + row] =
        tree(row, 2) <= height && is_low[child(tree, row, 0)] && is_low[child(tree, row, 1)];
  }
  return labels_of(tree, [&](Index row) { return is_low[count + row]; });
}

Places leaf_order(const Matrix& tree) {
  Places starts = starts_of(tree);
  starts.resize(tree.rows() + 1);
  return inverse_of(starts);
}

/// Two objects first share a cluster at the latest of the merges between them in the dendrogram.
double cophenetic_correlation(const Matrix& tree, const DataView& data, const Metric& metric) {
  const Places starts = starts_of(tree), order = leaf_order(tree);
  const TrainingSet set(data, metric);
  const Index count = set.size();
  if (count != tree.rows() + 1) {
    fail({"the tree has ", tree.rows() + 1, " objects, but X has ", count});
  }
  Places gaps(count);  // The merge between each place and the one before.
  for (std::int32_t row = 0; row < tree.rows(); ++row) gaps[starts[child(tree, row, 1)]] = row;
  const Table& table = set.table();
  const auto raw = as_eigen(tree).col(2).array();
  const RowVector heights = (raw - raw[count - 2]) * unit_factor(raw.maxCoeff());
  const double factor = table.unit_factor(), shift = table.at(0, 1);

  RowMatrix sums(count, 5);
  for_each_strip(table, 4, [&](Range rows, Padded<double> cells) {
    const Scratch<double> memory(2 * count);
    for (Index i = rows.first; i < rows.end(); ++i) {
      const Index size = count - starts[i] - 1;
      Eigen::Map<RowVector> x(memory.data(), size), y(memory.data() + count, size);
      std::int32_t latest = 0;
      for (Index j = 0, place = starts[i] + 1; j < size; ++j, ++place) {
        latest = std::max(latest, gaps[place]);
        x[j] = (cells.row(i - rows.first)[order[place]] - shift) * factor;
        y[j] = heights[latest];
      }
      sums.row(i) << x.sum(), y.sum(), x.squaredNorm(), y.squaredNorm(), x.dot(y);
    }
  });
  const RowVector means = sums.colwise().sum() / (0.5 * count * (count - 1));
  const double spread = (means[2] - means[0] * means[0]) * (means[3] - means[1] * means[1]);
  if (!(spread > 0 && spread < infinity)) {
    fail({"there is no cophenetic correlation, because all distances or all heights are equal"});
  }
  return std::clamp((means[4] - means[0] * means[1]) / std::sqrt(spread), -1.0, 1.0);
}

void Agglomerative::validate() const {
  const Index count = (std::ssize(cluster_sizes(tree)) + 1) / 2;
  const auto is_cluster = [&](Index label) { return label >= 0 && label < count; };
  require_intact(cols > 0 && std::ssize(labels) == count && std::ranges::all_of(labels, is_cluster),
                 "labels");
}

}  // namespace covary
