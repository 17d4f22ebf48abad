#pragma once

#include "numeric/distance/collector.hpp"
#include "numeric/distance/kernel.hpp"

namespace covary {

/// Distances in float32 rule out most rows, and those that are left are measured in double.
class Screen {
 public:
  /// The most queries that `search` takes.
  static constexpr Index block_rows = 64;

  /// Borrows the prepared rows, whose keys must be sums of squares.
  Screen(const Measure& measure, const Matrix& rows);

  /// Offers each query's collector every row that it may keep, of which it wants `count`.
  void search(MatrixView<const double> queries, Index count, Collector* collectors) const;
  /// The same for all the rows as queries, in parallel. It measures each pair once for both.
  void search_among(Index count, Collector* collectors) const;
  /// Whether that saves more than it costs to keep a list for every row at once.
  bool gains_among(Index count) const;

 private:
  class Lists;

  Measure measure_;
  const Matrix& rows_;
  RowVector center_;
  Panels<float> panels_;  ///< Of the rows less `center_`.
};

}  // namespace covary
