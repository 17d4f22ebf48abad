// What metric and ordinal scaling share.
#pragma once

#include "covary/mds.hpp"
#include "numeric/distance/pair_tiles.hpp"
#include "numeric/lbfgs.hpp"

namespace covary {

/// The pairs' dissimilarities and weights, each scaled to about 1.
struct Pairs {
  const Table& table;
  double factor;  ///< Of the dissimilarities.
  const Table* given_weights = nullptr;
  double weight_factor = 1;
  double sammon_floor = 0;  ///< As scaled.

  Index size() const { return table.rows(); }
  /// Fills two tiles of 64 x 64. The weight is 0 for a pair that is missing or outside the block,
  /// and on and below the diagonal; so is its dissimilarity.
  void fill(Range rows, Range cols, double* dissimilarities, double* weights) const;
  /// Calls `visit(i, j, dissimilarity, weight)` for each pair of positive weight.
  template <class Visit>
  void for_each(Visit&& visit) const {
    constexpr Index side = PairTiles<double>::side;
    alignas(64) double cells[side * side], weights[side * side];
    for_each_block({0, size()}, side, [&](Range rows) {
      for_each_block({rows.first, size() - rows.first}, side, [&](Range cols) {
        fill(rows, cols, cells, weights);
        for (Index at = 0; at < rows.count * side; ++at) {
          if (weights[at] > 0) {
            visit(rows.first + at / side, cols.first + at % side, cells[at], weights[at]);
          }
        }
      });
    });
  }
};

/// Coordinates, axis after axis, each padded with zeros to whole tiles.
using Layout = RowMatrix;

/// The stress of a layout, as an objective for `minimize`. Its estimate of the Hessian makes the
/// first step Guttman's.
class Stress : public Objective {
 public:
  struct Run {
    Layout layout;
    Vector history;  ///< Normalised, and not squared.
    Convergence convergence;
  };

  Run improve(Layout start, Index max_iter, double eps);
  /// Flattens a layout to its first `dimensions`, by a rising penalty on the others. Points can
  /// then pass each other, where a flat search would leave them on the wrong side.
  Layout flatten(Layout layout, Index dimensions);

  bool is_estimate_a_bound() const override { return true; }
  bool accept(const Evaluation& at, const RowVector&) override;

 protected:
  /// `least` is the squared stress that rounding leaves.
  Stress(Index count, double least)
      : count_(count), padded_(round_up(count, PairTiles<double>::side)), least_(least) {}

  /// For a sum of squares over `total`, given each object's sum of weights.
  RowVector curvature(const RowVector& object_weights, Index dimensions, double total) const;

  const Index count_;
  const Index padded_;

 private:
  double least_;
  double eps_ = 0;
  Index max_iter_ = 0;
  Index quiet_steps_ = 0;
  Vector history_;
};

/// What a finished layout is worth, in double.
struct Assessment {
  double scale;  ///< By which the layout should be multiplied. The rest is for that one.
  double kruskal;
  double raw;
  RowVector point_shares;
};

}  // namespace covary
