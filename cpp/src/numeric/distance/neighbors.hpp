#pragma once

#include <optional>

#include "numeric/distance/kd_tree.hpp"
#include "numeric/distance/screen.hpp"

namespace covary {

/// Each row's nearest columns.
void find_nearest_in(const Table& table, const Wish& wish, Neighbors& out);

/// Exact nearest neighbours among prepared rows.
class NeighborSearch {
 public:
  /// Borrows `objects`. `count` is how many neighbours the searches will want, roughly.
  NeighborSearch(const Objects& objects, Index count);

  /// For rows as the user has them, or their dissimilarities to the objects, or to more objects of
  /// which these are the `chosen`.
  void find(const DataView& data, const Wish& wish, Neighbors& out, PlaceList chosen = {}) const;
  /// For the objects themselves.
  Neighbors find(const TrainingSet& set, Wish wish) const;

 private:
  /// Prepared and contiguous. They may be the objects' own.
  using Queries = MatrixView<const double>;
  void find_prepared(Queries queries, const Wish& wish, Neighbors& out) const;
  void find_in_tree(Queries queries, const Wish& wish, Neighbors& out) const;
  void find_by_screen(Queries queries, const Wish& wish, Neighbors& out) const;

  const Objects& objects_;
  Measure measure_;
  Preparer preparer_;
  std::optional<KdTree> tree_;
  Panels<double> panels_;
  std::optional<Screen> screen_;
};

}  // namespace covary
