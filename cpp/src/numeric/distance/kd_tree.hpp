#pragma once

#include "numeric/distance/collector.hpp"
#include "numeric/distance/table.hpp"

namespace covary {

/// Halves the rows at the median of their widest column, down to panels of 32 (Bentley 1975).
class KdTree {
 public:
  static constexpr Index leaf_size = Panels<double>::width;

  /// Whether a box bounds this sum from below.
  static bool suits(const Measure& measure) { return measure.sum <= Sum::powers; }

  KdTree(const Matrix& rows, const Measure& measure);

  /// The rows, leaf by leaf. A row's position in this is its place.
  const Places& order() const { return order_; }
  /// A panel for each leaf.
  const Panels<double>& panels() const { return panels_; }
  /// For each node, the label that all its rows share, or -2.
  Places shared_labels(FunctionRef<std::int32_t(Index place)> label) const;
  /// Returns the leaves that it visited. `shared` may be empty.
  Index search(const double* row, Collector& collector, const Places& shared) const;
  /// Gives a row other cells, and stretches its boxes to hold them.
  void move(Index place, const double* row);

  struct Box {
    const double* low;
    const double* high;
  };
  Box box(Index node) const { return {&boxes_(node, 0), &boxes_(node, cols_)}; }
  Index node_of(Index leaf) const { return leaf_nodes_[leaf]; }
  /// For each row of `leaf`, a bound from below on its key to any row of `node`.
  void bound_rows(Index leaf, Index node, double* keys) const;

  /// Calls `visit(leaf)`, on those nearer to `from` first. Passes over a node if
  /// `skips(bound, node)`, where no row of the node has a key below `bound`. If the search
  /// starts in a leaf, `own`, that is left out, and the walk spreads from there.
  template <class Skips, class Visit>
  void walk(Box from, Skips skips, Visit visit, Index own = -1) const {
    struct Pending {
      double bound;
      Index node;
    };
    Pending stack[64];
    stack[0] = {0, 0};
    Index size = own < 0;
    for (Index node = 0, first = 0, count = std::ssize(leaf_nodes_); own >= 0 && count > 1;) {
      const Index half = count / 2, children[] = {node + 1, node + 2 * half};
      const Index side = own >= first + half, other = children[1 - side];
      stack[size] = {bound(from, other), other};
      size += !skips(stack[size].bound, other);
      node = children[side], first += side * half, count = half + side * (count & 1);
    }
    while (size > 0) {
      const auto [least, node] = stack[--size];
      if (skips(least, node)) continue;
      const Range leaves = nodes_[node].leaves;
      if (leaves.count == 1) {
        visit(leaves.first);
        continue;
      }
      const Pending first{bound(from, node + 1), node + 1};
      const Pending second{bound(from, second_child(node)), second_child(node)};
      const Index is_first_nearer = first.bound <= second.bound;
      stack[size + is_first_nearer] = first;
      stack[size + 1 - is_first_nearer] = second;
      size += 2;
    }
  }

 private:
  struct Node {
    Range leaves;
    std::int32_t earliest;  ///< Of its rows, which lets a search pass over equally distant ones.
  };
  struct Builder;
  static constexpr double shrink = 1 - 1e-13;  ///< The kernel rounds otherwise than a bound.

  /// A node's first child follows it, and its second follows all of the first's.
  Index second_child(Index node) const { return node + 2 * (nodes_[node].leaves.count / 2); }

  double bound(Box from, Index node) const {
    const Box to = box(node);
    double key = 0;
    for (Index col = 0; col < cols_; ++col) {
      const double gap =
          std::max(to.low[col], from.low[col]) -
          std::min(std::min(to.high[col], from.high[col]), std::max(to.low[col], from.low[col]));
      key = measure_.sum == Sum::squares ? key + gap * gap
            : measure_.sum == Sum::sizes ? key + gap
                                         : std::max(key, gap);
    }
    return key * shrink;
  }

  Measure measure_;
  Index cols_;
  Places order_;
  std::vector<Node> nodes_;
  Places leaf_nodes_;
  RowMatrix boxes_;  ///< For each node, the least cells and then the greatest.
  Panels<double> panels_;
};

}  // namespace covary
