#pragma once

#include "covary/moments.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// A covariance S becomes (1 - amount) S + amount * level * diag(S).
struct LedoitWolf {
  double amount;
  double level;
};

/// For `rows`, whose moments are `own`.
LedoitWolf ledoit_wolf(const DataView& data, Weights weights, RowSet rows, const Moments& own,
                       double count_per_weight);

struct ShrunkScatter {
  Scatter shared;  ///< Empty if every class has the same amount.
  Vector ridge;    ///< To be added to the diagonal of `shared`.
  Vector amounts;  ///< For each class, from 0 to 1.
};

/// Shrinks each class's correlation matrix toward the identity by the amount of Ledoit and Wolf
/// (2004), and pools the results. `pooled` are the moments of the same rows.
ShrunkScatter ledoit_wolf_scatter(const DataView& data, const LabelView& labels, Weights weights,
                                  const Moments& pooled);

}  // namespace covary
