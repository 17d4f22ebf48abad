// Eigen for small dense work, with a threaded product. Sets of vectors are rows throughout.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "covary/eigen.hpp"
#include "numeric/panel.hpp"

namespace covary {

using RowVector = Eigen::RowVectorXd;
template <class T>
using RowCells = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

inline constexpr double epsilon = std::numeric_limits<double>::epsilon();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Not yet filled in, and on huge pages if it is large.
RowMatrix large_matrix(Index rows, Index cols);
template <class Cells>
RowMatrix large_copy(const Cells& cells) {
  RowMatrix result = large_matrix(cells.rows(), cells.cols());
  result = cells;
  return result;
}

/// Updates c, whose rows must be contiguous, with a * b. Unlike Eigen's product it uses the pool,
/// does not copy a, and gives a row the same bits whatever the other rows.
void multiply(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c,
              Update update = Update::assign);

template <class A, class B>
RowMatrix product(const A& a, const B& b) {
  RowMatrix result = large_matrix(a.rows(), b.cols());
  multiply(view(a), view(b), view(result));
  return result;
}

template <class C, class A, class B>
void add_product(C&& c, const A& a, const B& b) {
  multiply(view(a), view(b), view(c), Update::add);
}

template <class C, class A, class B>
void subtract_product(C&& c, const A& a, const B& b) {
  multiply(view(a), view(b), view(c), Update::subtract);
}

/// Each row less its mean.
RowMatrix centred_rows(RowMatrix rows);

/// D A D, for the diagonal matrix D of `factors`.
Matrix scaled(Matrix matrix, const RowVector& factors);

/// What gives each column unit variance, or unit length; 1 for a constant column.
inline RowVector standardizing(const RowVector& squares) {
  return (squares.array() > 0).select(squares.cwiseSqrt().cwiseInverse(), 1);
}

std::vector<Index> positive_places(const RowVector& values);
/// The places of the values from least to greatest; equal ones stay in order.
std::vector<Index> rising_order(const RowVector& values);
inline std::vector<Index> falling_order(const RowVector& values) {
  return rising_order(-values);
}

/// The sign, 1 or -1, that makes the largest entry positive; the first, if several tie to rounding.
double sign_of_largest(const Eigen::Ref<const RowVector>& vector);

/// Makes the rows from `first` on orthonormal, in order, and orthogonal to the rows before. A row
/// that depends on earlier ones is replaced by an arbitrary direction.
void orthonormalize_rows(Eigen::Ref<RowMatrix> rows, Index first = 0);

}  // namespace covary
