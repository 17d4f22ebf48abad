// The weights that rebuild an object from its neighbours, found from distances alone.
#pragma once

#include "numeric/distance/table.hpp"

namespace covary {

class LocalWeights {
 public:
  /// Borrows `set`.
  LocalWeights(const TrainingSet& set, double reg);

  /// The inner products of the steps from object `row` of `neighbors` to its neighbours, scaled to
  /// a trace of 1. If the metric is not Euclidean, the nearest that are possible.
  void fill_gram(const Neighbors& neighbors, Index row, Eigen::Ref<RowMatrix> result) const;
  RowMatrix gram(const Neighbors& neighbors, Index row) const;
  /// The best weights that sum to 1. Spoils `gram`.
  void find_best(Eigen::Ref<RowMatrix> gram, Eigen::Ref<RowVector> weights) const;
  RowVector best(RowMatrix gram) const;
  /// Rows of weights that are all nearly as good: one for each eigenvalue of the smallest few whose
  /// sum is less than `ratio` times that of the rest.
  RowMatrix several(const RowMatrix& gram, double ratio) const;

 private:
  const Objects& objects_;
  const Table* table_;  ///< Null if the metric is Euclidean.
  double reg_;
};

/// The share of a neighbourhood's squares that lies outside its leading `dimensions`, over the
/// rest.
double flatness_ratio(const RowMatrix& gram, Index dimensions);

}  // namespace covary
