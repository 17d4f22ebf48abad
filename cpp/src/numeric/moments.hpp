#pragma once

#include <optional>

#include "covary/moments.hpp"
#include "numeric/dense.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// `compute_moments` of arguments that are already checked, or of a subset of their rows.
Moments moments_of(const DataView& data, Weights weights, const LabelView& groups,
                   Precision products, std::optional<RowSet> subset = {});

struct ColumnMoments {
  Moments moments;    ///< Without the scatter.
  RowVector squares;  ///< The scatter's diagonal.
};

/// One pass, O(n p).
ColumnMoments column_moments(const DataView& data, Weights weights);

/// Of each column's observed cells.
struct ObservedMoments {
  RowVector weights;
  RowVector means;
  RowVector variances;  ///< Over the weight, not one less.
  double total_weight;  ///< Of all the rows.
  double n_samples;     ///< The observations that `total_weight` stands for.
};

/// Throws if a cell is infinite, or a column has no observed cell. If it `takes_empty` columns,
/// they get zeros.
ObservedMoments observed_moments(const DataView& data, Weights weights, bool takes_empty = false);

/// A user's covariance matrix, once it is known to be square, finite, and to rounding symmetric and
/// positive semi-definite.
Matrix checked_covariance(const DataView& covariance);
/// The mean that comes with it, or zeros if that is empty. Checks `n_samples` too; 0 is unknown.
Vector checked_mean(std::span<const double> mean, Index cols, double n_samples);

/// Whether float32 products of centred cells with these mean squares neither overflow nor vanish.
bool fits_float32(const RowVector& mean_squares);

}  // namespace covary
