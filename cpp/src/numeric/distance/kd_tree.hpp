#pragma once

#include "numeric/distance/collector.hpp"
#include "numeric/distance/table.hpp"

namespace covary {

/// Halves the rows at the median of their widest column, down to panels of 32 (Bentley 1975).
class KdTree {
 public:
  /// Whether a box bounds this sum from below.
  static bool suits(const Measure& measure) { return measure.sum <= Sum::powers; }

  KdTree(const Matrix& rows, const Measure& measure);

  /// The rows, leaf by leaf.
  const Places& order() const { return order_; }
  /// For each node, the label that all its rows share, or -2.
  Places shared_labels(const std::int32_t* labels) const;
  /// Returns the leaves that it visited. `shared` may be empty.
  Index search(const double* row, Collector& collector, const Places& shared) const;

 private:
  struct Node {
    Range leaves;
    std::int32_t earliest;  ///< Of its rows, which lets a search pass over equally distant ones.
  };

  /// A node's first child follows it, and its second follows all of the first's.
  static Index second_child(Index node, Range leaves) { return node + 2 * (leaves.count / 2); }
  void build(const Matrix& rows, Index node, Range leaves);
  double bound(const double* row, Index node) const;

  Measure measure_;
  Index cols_;
  Places order_;
  std::vector<Node> nodes_;
  RowMatrix boxes_;  ///< For each node, the least cells and then the greatest.
  Panels<double> panels_;
};

}  // namespace covary
