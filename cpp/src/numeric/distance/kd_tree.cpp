#include "numeric/distance/kd_tree.hpp"

#include <numeric>

namespace covary {
namespace {

/// Sorts as `cell` does, to float precision, and then as `position`.
std::uint64_t key_of(double cell, Index position) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(cell));
  return std::uint64_t{bits ^ (bits >> 31 ? ~0u : 1u << 31)} << 32 | position;
}

/// `std::nth_element` for distinct keys, with no branch that depends on them.
void select_smallest(std::uint64_t* keys, Index size, Index count) {
  constexpr Index few = 8, most_rounds = 64;
  for (Index round = 0; size > few && round < most_rounds; ++round) {
    if (count == 0 || count == size) return;
    const std::uint64_t a = keys[size / 4], b = keys[size / 2], c = keys[size - 1 - size / 4];
    const std::uint64_t pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    Index below = 0;
    for (Index i = 0; i < size; ++i) {
      const std::uint64_t key = keys[i];
      keys[i] = keys[below];
      keys[below] = key;
      below += key < pivot;
    }
    if (count <= below) {
      size = below;
    } else {
      keys += below, size -= below, count -= below;
    }
  }
  std::nth_element(keys, keys + count, keys + size);
}

}  // namespace

/// Moves the cells along with their rows, from one copy to the other at each level, so that every
/// pass reads memory in order.
struct KdTree::Builder {
  Builder(KdTree& target, const Matrix& rows)
      : tree(target),
        count(rows.rows()),
        columns{as_eigen(rows).transpose(), RowMatrix(rows.cols(), count)},
        orders{Places(count), Places(count)},
        keys(count) {
    std::iota(orders[0].begin(), orders[0].end(), 0);
  }

  /// Fills in the node, and returns whether it has children.
  bool split(Index node, int depth) {
    const Range leaves = tree.nodes_[node].leaves;
    const Index first = leaves.first * leaf_size, cols = tree.cols_;
    const Index size = std::min(leaves.count * leaf_size, count - first);
    const auto cells = columns[depth % 2].middleCols(first, size);
    const std::int32_t* const members = &orders[depth % 2][first];
    auto box = tree.boxes_.row(node);
    for (Index col = 0; col < cols; ++col) {
      box[col] = cells.row(col).minCoeff();
      box[cols + col] = cells.row(col).maxCoeff();
    }
    tree.nodes_[node].earliest = Eigen::Map<const Eigen::ArrayXi>(members, size).minCoeff();
    if (leaves.count == 1) {
      std::copy_n(members, size, &tree.order_[first]);
      tree.leaf_nodes_[leaves.first] = static_cast<std::int32_t>(node);
      return false;
    }

    Index widest;
    (box.tail(cols) - box.head(cols)).maxCoeff(&widest);
    const Index half = leaves.count / 2;
    const double *const along = &cells(widest, 0), middle = along[size / 2];
    std::uint64_t* const sorted = &keys[first];
    for (Index i = 0; i < size; ++i) sorted[i] = key_of(along[i] - middle, i);
    select_smallest(sorted, size, half * leaf_size);
    const auto permute = [&](const auto* from, auto* to) {
      for (Index i = 0; i < size; ++i) to[i] = from[sorted[i] & 0xffffffff];
    };
    permute(members, &orders[1 - depth % 2][first]);
    for (Index col = 0; col < cols; ++col) {
      permute(&cells(col, 0), &columns[1 - depth % 2](col, first));
    }
    tree.nodes_[node + 1].leaves = {leaves.first, half};
    tree.nodes_[tree.second_child(node)].leaves = {leaves.first + half, leaves.count - half};
    return true;
  }

  void finish(Index node, int depth) {
    if (!split(node, depth)) return;
    finish(node + 1, depth + 1);
    finish(tree.second_child(node), depth + 1);
  }

  /// Level by level, until there is a branch for every thread.
  void run() {
    constexpr Index least_leaves = 16, most_branches = 32;
    std::vector<Index> level{0};
    int depth = 0;
    for (; std::ssize(level) < most_branches && tree.nodes_[level[0]].leaves.count > least_leaves;
         ++depth) {
      std::vector<Index> next(2 * level.size());
      parallel_for(std::ssize(level), 20.0 * count, [&](Index i) {
        split(level[i], depth);
        next[2 * i] = level[i] + 1;
        next[2 * i + 1] = tree.second_child(level[i]);
      });
      level = std::move(next);
    }
    parallel_for(std::ssize(level), 80.0 * count, [&](Index i) { finish(level[i], depth); });
  }

  KdTree& tree;
  Index count;
  RowMatrix columns[2];
  Places orders[2];
  std::vector<std::uint64_t> keys;
};

KdTree::KdTree(const Matrix& rows, const Measure& measure)
    : measure_(measure),
      cols_(rows.cols()),
      order_(rows.rows()),
      nodes_(2 * ceil_div(rows.rows(), leaf_size) - 1),
      leaf_nodes_(ceil_div(rows.rows(), leaf_size)),
      boxes_(std::ssize(nodes_), 2 * cols_) {
  nodes_[0].leaves = {0, std::ssize(leaf_nodes_)};
  Builder(*this, rows).run();
  panels_ = Panels<double>(rows.view(), order_);
}

Places KdTree::shared_labels(FunctionRef<std::int32_t(Index)> label) const {
  Places shared(nodes_.size());
  for (Index node = std::ssize(nodes_) - 1; node >= 0; --node) {
    const Range leaves = nodes_[node].leaves;
    const Index first = leaves.first * leaf_size,
                end = std::min(first + leaf_size, std::ssize(order_));
    const std::int32_t own = leaves.count > 1 ? shared[node + 1] : label(first);
    bool is_shared = leaves.count == 1 || shared[second_child(node)] == own;
    for (Index place = end - 1; leaves.count == 1 && is_shared && place > first; --place) {
      is_shared = label(place) == own;
    }
    shared[node] = is_shared ? own : -2;
  }
  return shared;
}

void KdTree::move(Index place, const double* row) {
  panels_.replace(place, row);
  const Index target = node_of(place / leaf_size);
  for (Index node = 0;; node = target < second_child(node) ? node + 1 : second_child(node)) {
    for (Index col = 0; col < cols_; ++col) {
      boxes_(node, col) = std::min(boxes_(node, col), row[col]);
      boxes_(node, cols_ + col) = std::max(boxes_(node, cols_ + col), row[col]);
    }
    if (node == target) return;
  }
}

void KdTree::bound_rows(Index leaf, Index node, double* keys) const {
  using Pack = simd::Pack<double>;
  const Box to = box(node);
  for (Index lane = 0; lane < leaf_size; lane += simd::lanes<double>) {
    Pack key = 0.0;
    for (Index col = 0; col < cols_; ++col) {
      const Pack cell = Pack::load(panels_.cells(leaf) + col * leaf_size + lane);
      const Pack gap = min(max(cell, Pack(to.low[col])), Pack(to.high[col])) - cell;
      key = measure_.sum == Sum::squares ? fma(gap, gap, key)
            : measure_.sum == Sum::sizes ? key + abs(gap)
                                         : max(key, abs(gap));
    }
    (key * shrink).store(keys + lane);
  }
}

Index KdTree::search(const double* row, Collector& collector, const Places& shared) const {
  alignas(64) double keys[leaf_size];
  Index visited = 0;
  const auto skips = [&](double least, Index node) {
    return !(Collector::Entry(least, nodes_[node].earliest) < collector.worst()) ||
           (!shared.empty() && shared[node] == collector.label());
  };
  walk({row, row}, skips, [&](Index leaf) {
    ++visited;
    const Index first = leaf * leaf_size;
    panels_.measure(measure_, {row, 1, cols_}, leaf, {keys, leaf_size});
    for_each_within(
        keys, std::min(leaf_size, std::ssize(order_) - first),
        [&] { return collector.worst().first; },
        [&](Index lane) { collector.offer(keys[lane], order_[first + lane]); });
  });
  return visited;
}

}  // namespace covary
