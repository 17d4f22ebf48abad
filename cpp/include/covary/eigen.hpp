// Conversions for callers who use Eigen. They compile in the caller, with the caller's own Eigen.
#pragma once

#include <Eigen/Core>

#include "covary/matrix.hpp"

namespace covary {

/// A view of any Eigen matrix, map, block or transpose with cells in memory.
template <class Dense>
auto view(Dense&& dense) {
  using Cell = std::remove_pointer_t<decltype(dense.data())>;
  return MatrixView<Cell>{dense.data(), dense.rows(), dense.cols(), dense.rowStride(),
                          dense.colStride()};
}

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Static, so that the linker never swaps in a copy that was built with other flags.
static inline Eigen::Map<RowMatrix> as_eigen(Matrix& matrix) {
  return {matrix.data(), matrix.rows(), matrix.cols()};
}
static inline Eigen::Map<const RowMatrix> as_eigen(const Matrix& matrix) {
  return {matrix.data(), matrix.rows(), matrix.cols()};
}
static inline Eigen::Map<Eigen::RowVectorXd> as_eigen(Vector& vector) {
  return {vector.data(), std::ssize(vector)};
}
static inline Eigen::Map<const Eigen::RowVectorXd> as_eigen(const Vector& vector) {
  return {vector.data(), std::ssize(vector)};
}

template <class Derived>
Matrix to_matrix(const Eigen::DenseBase<Derived>& dense) {
  Matrix result(dense.rows(), dense.cols());
  Eigen::Map<RowMatrix>(result.data(), dense.rows(), dense.cols()) = dense.derived();
  return result;
}

template <class Derived>
Vector to_vector(const Eigen::DenseBase<Derived>& dense) {
  Vector result(static_cast<std::size_t>(dense.size()));
  Eigen::Map<Eigen::RowVectorXd>(result.data(), dense.size()) = dense.derived();
  return result;
}

}  // namespace covary
