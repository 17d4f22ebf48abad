#pragma once

#include "covary/labels.hpp"
#include "covary/matrix.hpp"

namespace covary {

/// The weighted mean of `costs(truth[i], predictions[i])`.
double mean_cost(const LabelView& truth, const LabelView& predictions, const Matrix& costs,
                 Weights weights = {});

}  // namespace covary
