// Rules for the number of components. Both take the falling eigenvalues, in any common unit.
#pragma once

#include "numeric/dense.hpp"

namespace covary {

/// The fewest components that explain more than `fraction` of the total.
Index count_for_fraction(const RowVector& values, double fraction);

/// The dimension of highest Laplace evidence under probabilistic PCA (Minka 2000, equation 30).
/// Eigenvalues missing up to `cols` are zero.
Index minka_dimension(const RowVector& values, Index cols, double n_samples);

}  // namespace covary
