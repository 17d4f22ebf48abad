#pragma once

#include <optional>

#include "reduce/scaling/stress.hpp"

namespace covary {

/// sum w (d - dissimilarity)^2 / sum w dissimilarity^2, from tiles of T.
template <class T>
class MetricStress : public Stress {
 public:
  /// Borrows `tiles`, which have no NaN. Without `weighted`, all weights are 1.
  MetricStress(const Pairs& pairs, const PairTiles<T>& tiles, bool weighted);

  Evaluation evaluate(const RowVector& x) override;

 private:
  template <bool weighted>
  double add_tile(const RowCells<T>& points, Range rows, Range cols, const T* tile,
                  const T* weights, Index weight_stride, T* own, RowCells<T>& gradient) const;

  const PairTiles<T>& tiles_;
  std::optional<PairTiles<T>> weights_;
  RowVector object_weights_;
  double total_ = 0;
};

Assessment assess_metric(const Pairs& pairs, const Layout& layout);

}  // namespace covary
