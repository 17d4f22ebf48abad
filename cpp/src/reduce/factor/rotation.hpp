#pragma once

#include "covary/rotation.hpp"

namespace covary {

void check_options(const RotationOptions& options);

/// The loadings as they are, but for the order and signs of the factors.
Rotation unrotated(MatrixView<const double> loadings);

}  // namespace covary
