#pragma once

#include "covary/principal_curve.hpp"
#include "reduce/manifold/alternation.hpp"

namespace covary {

/// One or neither of: points for a curve to pass through, and coordinates for the rows.
struct Start {
  RowMatrix points;
  RowMatrix coordinates;

  bool empty() const { return points.size() == 0 && coordinates.size() == 0; }
  void apply(Alternation& alternation, Shape shape) const;
};

/// From the scores on the leading principal components.
RowMatrix flat_coordinates(const Matrix& scores, const Vector& variances, Shape shape);

struct Pilot {
  Alternation::Fit fit;
  RowMatrix basis;         ///< The components that it lies in; none for the columns themselves.
  bool is_representative;  ///< Not if the sample missed most of the variance.
};

/// Races the starts, or tries only the one `given`, on a sample in its leading components.
Pilot run_pilot(const ScaledRows& all, double n_samples, Shape shape,
                const ManifoldOptions& options, const Start& given);

}  // namespace covary
