// A basis is one or two orthonormal rows.
#pragma once

#include "base/random.hpp"
#include "numeric/dense.hpp"

namespace covary {

RowMatrix random_basis(Index count, Index cols, Random& random);

/// By Gram and Schmidt, in place. Returns the lower triangle L of rows = L * basis, as its entries
/// (0, 0), (1, 0) and (1, 1).
std::array<double, 3> make_basis(RowMatrix& rows);

/// The sum of the squared sines of the principal angles.
double separation(const RowMatrix& first, const RowMatrix& second);

/// The rotation whose rows are the principal axes of two rows, the longer first.
RowMatrix principal_turn(const RowMatrix& rows);

}  // namespace covary
