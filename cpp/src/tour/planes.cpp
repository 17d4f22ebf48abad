#include "tour/planes.hpp"

#include <cmath>

#include "numeric/distributions.hpp"

namespace covary {

RowMatrix random_basis(Index count, Index cols, Random& random) {
  RowMatrix basis(count, cols);
  fill_normal(random, {basis.data(), static_cast<std::size_t>(basis.size())});
  make_basis(basis);
  return basis;
}

std::array<double, 3> make_basis(RowMatrix& rows) {
  std::array<double, 3> lower{rows.row(0).norm(), 0, 1};
  rows.row(0) /= lower[0];
  if (rows.rows() == 1) return lower;
  for (int pass = 0; pass < 2; ++pass) {  // The second removes the rounding of the first.
    const double along = rows.row(1).dot(rows.row(0));
    rows.row(1) -= along * rows.row(0);
    lower[1] += along;
  }
  rows.row(1) /= lower[2] = rows.row(1).norm();
  return lower;
}

double separation(const RowMatrix& first, const RowMatrix& second) {
  return first.rows() - first.lazyProduct(second.transpose()).squaredNorm();
}

RowMatrix principal_turn(const RowMatrix& rows) {
  const double angle = std::atan2(2 * rows.row(0).dot(rows.row(1)),
                                  rows.row(0).squaredNorm() - rows.row(1).squaredNorm()) /
                       2;
  RowMatrix turn(2, 2);
  turn << std::cos(angle), std::sin(angle), -std::sin(angle), std::cos(angle);
  return turn;
}

}  // namespace covary
