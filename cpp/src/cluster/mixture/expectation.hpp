// The one engine that gathers the sums: the E step, fused with the sums of the M step.
#pragma once

#include <span>

#include "numeric/gaussian/density.hpp"

namespace covary {

struct WeightedRows {
  DataView data;
  Weights weights = {};
  double count_per_weight = 1;
};

enum class Gather { nothing, variances, covariances };

struct Expectation {
  Gaussians moments;  ///< Of the rows, by their shares in each component.
  double mixture_likelihood = 0;
  double classification_likelihood = 0;
};

/// One pass. If `hard`, each row belongs wholly to its likeliest component, and the mixture
/// likelihood is not computed. `labels`, if given, gets that component.
Expectation expect(const WeightedRows& rows, const Density& density, bool hard, Gather gather,
                   std::int32_t* labels = nullptr);

/// Of groups of rows with no missing cell. `anchors`, a row for each, must be near their means.
Gaussians moments_by_label(const WeightedRows& rows, const std::int32_t* labels,
                           const RowMatrix& anchors, Gather gather);

}  // namespace covary
