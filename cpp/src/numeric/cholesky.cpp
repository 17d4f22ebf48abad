// Blocked, so that all but the squares on the diagonal is the threaded matrix product.
#include "numeric/cholesky.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "base/random.hpp"

namespace covary {
namespace {

constexpr Index block = 48;
/// The blocks of a band share one pass over the rows above, which may not fit the cache.
constexpr Index band = 4 * block;

}  // namespace

std::optional<Cholesky> Cholesky::of(Matrix matrix, double least_eigenvalue, double zero) {
  Cholesky result;
  result.upper_ = std::move(matrix);
  if (result.upper_.empty()) return result;
  if (!result.factorize(least_eigenvalue, zero)) return std::nullopt;
  if (least_eigenvalue > 0 && !(result.estimate_smallest_eigenvalue() > least_eigenvalue)) {
    return std::nullopt;
  }
  return result;
}

bool Cholesky::factorize(double least_pivot, double zero) {
  auto u = as_eigen(upper_);
  const Index size = u.rows();
  block_inverses_.setZero(size, std::min(size, block));
  for (Index first = 0; first < size; first += block) {
    const Index count = std::min(block, size - first), rest = size - first - count;
    const Index top = first / band * band, bottom = std::min(size, top + band);
    const auto subtract = [&](Range rows, Range cols, Range above) {
      subtract_product(u.block(rows.first, cols.first, rows.count, cols.count),
                       u.block(above.first, rows.first, above.count, rows.count).transpose(),
                       u.block(above.first, cols.first, above.count, cols.count));
    };
    const Range beyond{bottom, size - bottom};
    if (first == top) subtract({top, bottom - top}, beyond, {0, top});
    subtract({first, count}, {first, bottom - first}, {0, top});
    subtract({first, count}, {first, size - first}, {top, first - top});
    auto square = u.block(first, first, count, count);
    for (Index i = 0; i < count; ++i) {
      if (std::abs(square(i, i)) <= zero) {
        dependent_.push_back(first + i);
        square.row(i).setZero();
        square(i, i) = 1;
      }
      if (!(square(i, i) > least_pivot)) return false;
      square.row(i).head(i).setZero();
      square.row(i) *= 1 / std::sqrt(square(i, i));
      for (Index j = i + 1; j < count; ++j) square.row(j) -= square(i, j) * square.row(i);
    }
    auto inverse = block_inverses_.block(first, 0, count, count);
    for (Index i = count - 1; i >= 0; --i) {
      inverse(i, i) = 1;
      for (Index j = i + 1; j < count; ++j) inverse.row(i) -= square(i, j) * inverse.row(j);
      inverse.row(i) *= 1 / square(i, i);
    }
    auto beside = u.block(first, first + count, count, rest);
    beside = product(inverse.transpose(), beside);
    u.block(first, 0, count, first).setZero();
    for (const Index row : dependent_) {
      if (row >= first) beside.row(row - first).setZero();
    }
  }
  return true;
}

RowMatrix Cholesky::inverse_upper() const {
  if (upper_.rows() <= block) return block_inverses_;
  const Index size = upper_.rows();
  RowMatrix rows = large_matrix(size, size);
  rows.setIdentity();
  // As `solve`, but without the rows that are still zero in a block's columns.
  for_each_block({0, size}, block, [&](Range cols) { eliminate(rows.topRows(cols.end()), cols); });
  return rows;
}

RowMatrix Cholesky::null_space() const {
  RowMatrix rows = RowMatrix::Zero(std::ssize(dependent_), upper_.cols());
  if (dependent_.empty()) return rows;
  for (Index i = 0; i < rows.rows(); ++i) rows(i, dependent_[i]) = 1;
  solve_transposed(rows);
  orthonormalize_rows(rows);
  return rows;
}

/// From above, by inverse iteration: close enough to tell a singular matrix from a regular one.
double Cholesky::estimate_smallest_eigenvalue() const {
  constexpr int steps = 2;
  RowMatrix probe(1, upper_.cols());
  Random random(0);
  for (Index i = 0; i < probe.size(); ++i) probe(0, i) = random.uniform() - 0.5;
  for (int step = 0; step < steps; ++step) {
    probe /= probe.norm();
    solve(probe);
    solve_transposed(probe);
  }
  return 1 / probe.norm();
}

void Cholesky::eliminate(Eigen::Ref<RowMatrix> rows, Range cols) const {
  const Index rest = upper_.rows() - cols.end();
  auto part = rows.middleCols(cols.first, cols.count);
  part = product(part, block_inverses_.block(cols.first, 0, cols.count, cols.count));
  subtract_product(rows.rightCols(rest), part,
                   upper().block(cols.first, cols.end(), cols.count, rest));
}

void Cholesky::solve(Eigen::Ref<RowMatrix> rows) const {
  for_each_block({0, upper_.rows()}, block, [&](Range cols) { eliminate(rows, cols); });
}

void Cholesky::solve_transposed(Eigen::Ref<RowMatrix> rows) const {
  auto u = as_eigen(upper_);
  const Index size = u.rows();
  for (Index first = (size - 1) / block * block; first >= 0; first -= block) {
    const Index count = std::min(block, size - first), rest = size - first - count;
    auto part = rows.middleCols(first, count);
    part -= product(u.block(first, first + count, count, rest), rows.rightCols(rest).transpose())
                .transpose();
    part = product(part, block_inverses_.block(first, 0, count, count).transpose());
  }
}

}  // namespace covary
