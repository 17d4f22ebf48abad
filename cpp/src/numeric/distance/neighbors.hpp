#pragma once

#include <optional>

#include "numeric/distance/kd_tree.hpp"

namespace covary {

/// Each row's nearest columns.
Neighbors nearest_in(const Table& table, const Wish& wish);

/// Exact nearest neighbours among prepared rows.
class NeighborSearch {
 public:
  /// Borrows `objects`. `count` is how many neighbours the searches will want, roughly.
  NeighborSearch(const Objects& objects, Index count);

  /// For prepared rows, which may be the objects' own.
  Neighbors find(const Matrix& queries, const Wish& wish) const;
  /// For rows as the user has them, or their dissimilarities to the objects, or to more objects of
  /// which these are the `chosen`.
  Neighbors find(const DataView& data, const Wish& wish, const Places& chosen = {}) const;
  /// For the objects themselves.
  Neighbors find(const TrainingSet& set, Wish wish) const;

 private:
  Neighbors find_in_tree(const Matrix& queries, const Wish& wish) const;
  Neighbors find_by_screen(const Matrix& queries, const Wish& wish) const;

  const Objects& objects_;
  Measure measure_;
  std::optional<KdTree> tree_;
  Panels<double> panels_;
  Panels<float> screen_;  ///< Of the rows less `center_`.
  RowVector center_;
};

}  // namespace covary
