#include "reduce/manifold/graph_start.hpp"

#include <algorithm>
#include <numeric>

#include "covary/kmeans.hpp"
#include "numeric/eigen/symmetric.hpp"

namespace covary {
namespace {

/// A run of rows, and the column along which it spreads most.
struct Box {
  std::span<Index> members;
  Index col = 0;
  double middle = 0;
  double squares = 0;
};

Box measure(const Matrix& rows, Weights weights, std::span<Index> members, double* center) {
  Box box{members};
  for (Index col = 0; col < rows.cols(); ++col) {
    const double first = rows(members[0], col);
    double total = 0, sum = 0, squares = 0;
    for (const Index row : members) {
      const double gap = rows(row, col) - first;
      total += weights[row];
      sum += weights[row] * gap;
      squares += weights[row] * gap * gap;
    }
    center[col] = first + sum / total;
    squares -= sum * sum / total;
    if (squares > box.squares) box = {members, col, center[col], squares};
  }
  return box;
}

/// Splits the widest box at its mean until there are `count`, and polishes them by k-means.
KMeans quantize(const Matrix& rows, Weights weights, Index count) {
  std::vector<Index> order(rows.rows());
  std::iota(order.begin(), order.end(), 0);
  Matrix centers(count, rows.cols());
  std::vector<Box> boxes{measure(rows, weights, order, &centers(0, 0))};
  while (std::ssize(boxes) < count) {
    const auto widest = std::ranges::max_element(boxes, {}, &Box::squares);
    const Box box = *widest;
    const auto upper = std::partition(box.members.begin(), box.members.end(),
                                      [&](Index row) { return rows(row, box.col) < box.middle; });
    const std::size_t lower = upper - box.members.begin();
    if (box.squares <= 0 || lower == 0 || lower == box.members.size()) break;
    *widest = measure(rows, weights, box.members.first(lower), &centers(widest - boxes.begin(), 0));
    boxes.push_back(
        measure(rows, weights, box.members.subspan(lower), &centers(std::ssize(boxes), 0)));
  }
  centers.keep_rows(std::ssize(boxes));
  const ProgressScope quiet([](const Progress&) { return true; });
  return fit_kmeans(rows, {.n_clusters = centers.rows(), .starts = {centers}, .max_iter = 5},
                    weights);
}

RowMatrix squared_distances(const Matrix& rows, const Matrix& centers) {
  const RowMatrix columns = as_eigen(centers).transpose();
  RowMatrix result = RowMatrix::Zero(rows.rows(), centers.rows());
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index col = 0; col < rows.cols(); ++col) {
      result.row(i).array() += (columns.row(col).array() - rows(i, col)).square();
    }
  }
  return result;
}

/// A minimum spanning tree by Prim's method, grown from `root`. Parents come before children.
struct Tree {
  std::vector<Index> order;
  std::vector<Index> parents;

  Tree(const RowMatrix& distances, Index root) : parents(distances.rows(), root) {
    std::vector<Index> outside(distances.rows());
    std::iota(outside.begin(), outside.end(), 0);
    RowVector gaps = distances.row(root);
    gaps[root] = -1;
    while (!outside.empty()) {
      const auto nearest = std::ranges::min_element(outside, {}, [&](Index i) { return gaps[i]; });
      const Index node = order.emplace_back(std::exchange(*nearest, outside.back()));
      outside.pop_back();
      for (const Index i : outside) {
        parents[i] = distances(node, i) < gaps[i] ? node : parents[i];
        gaps[i] = std::min(gaps[i], distances(node, i));
      }
    }
  }

  /// The end of the path from the root with the most mass.
  Index furthest(Vector masses) const {
    for (const Index node : order) masses[node] += node == order[0] ? 0 : masses[parents[node]];
    return std::ranges::max_element(masses) - masses.begin();
  }
};

}  // namespace

RowMatrix backbone(const Matrix& rows, Weights weights, Index count) {
  const KMeans cells = quantize(rows, weights, count);
  const RowMatrix distances = squared_distances(cells.centers, cells.centers);
  const Tree tree(distances, Tree(distances, 0).furthest(cells.cluster_weights));
  std::vector<Index> path{tree.furthest(cells.cluster_weights)};
  do {
    path.push_back(tree.parents[path.back()]);
  } while (path.back() != tree.order[0]);
  return as_eigen(cells.centers)(path, Eigen::seqN(0, rows.cols()));
}

RowMatrix unrolled(const Matrix& rows, Weights weights, Index count) {
  const KMeans cells = quantize(rows, weights, count);
  count = cells.n_clusters();
  if (count < 3) return RowMatrix::Zero(2, rows.rows());
  const RowMatrix direct = squared_distances(cells.centers, cells.centers).cwiseSqrt();

  // Two centres are linked if they are the nearest two of a row (Martinetz and Schulten 1994) that
  // lies between them, and not if it lies beside one and far from the other, across a gap. The
  // spanning tree keeps all connected.
  constexpr double most_ratio = 2.5;  // Of the squared distances.
  RowMatrix paths = RowMatrix::Constant(count, count, infinity);
  const auto link = [&](Index i, Index j) { paths(i, j) = paths(j, i) = direct(i, j); };
  RowMatrix gaps = squared_distances(rows, cells.centers);
  for (Index row = 0, second = 0; row < rows.rows(); ++row) {
    const double nearest = std::exchange(gaps(row, cells.labels[row]), infinity);
    if (gaps.row(row).minCoeff(&second) < most_ratio * nearest) link(cells.labels[row], second);
  }
  const Tree tree(direct, 0);
  for (Index node = 0; node < count; ++node) link(node, tree.parents[node]);
  paths.diagonal().setZero();
  for (Index via = 0; via < count; ++via) {
    for (Index i = 0; i < count; ++i) {
      paths.row(i) = paths.row(i).array().min(paths.row(via).array() + paths(i, via));
    }
  }

  RowMatrix products = -paths.cwiseAbs2();
  products.rowwise() -= products.colwise().mean().eval();
  products.colwise() -= products.rowwise().mean().eval();
  const RowMatrix map = largest_eigen(view(products), 2).vectors;
  return map(Eigen::seqN(0, 2), cells.labels);
}

}  // namespace covary
