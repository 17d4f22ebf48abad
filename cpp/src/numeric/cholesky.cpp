// Blocked, so that all but the squares on the diagonal is the threaded matrix product.
#include "numeric/cholesky.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "base/random.hpp"

namespace covary {
namespace {

constexpr Index block = 48;

}  // namespace

std::optional<Cholesky> Cholesky::of(const Matrix& matrix, double least_eigenvalue) {
  Cholesky result;
  result.upper_ = as_eigen(matrix);
  if (!result.factorize(least_eigenvalue)) return std::nullopt;
  if (!(result.estimate_smallest_eigenvalue() > least_eigenvalue)) return std::nullopt;
  return result;
}

bool Cholesky::factorize(double least_pivot) {
  const Index size = upper_.rows();
  block_inverses_.setZero(size, std::min(size, block));
  for (Index first = 0; first < size; first += block) {
    const Index count = std::min(block, size - first), rest = size - first - count;
    subtract_product(upper_.block(first, first, count, count + rest),
                     upper_.block(0, first, first, count).transpose(),
                     upper_.topRightCorner(first, count + rest));
    auto square = upper_.block(first, first, count, count);
    for (Index i = 0; i < count; ++i) {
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
    auto beside = upper_.block(first, first + count, count, rest);
    beside = product(inverse.transpose(), beside);
    upper_.block(first, 0, count, first).setZero();
  }
  return true;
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

void Cholesky::solve(Eigen::Ref<RowMatrix> rows) const {
  const Index size = upper_.rows();
  for_each_block({0, size}, block, [&](Range cols) {
    auto part = rows.middleCols(cols.first, cols.count);
    part = product(part, block_inverses_.block(cols.first, 0, cols.count, cols.count));
    subtract_product(rows.rightCols(size - cols.end()), part,
                     upper_.block(cols.first, cols.end(), cols.count, size - cols.end()));
  });
}

void Cholesky::solve_transposed(Eigen::Ref<RowMatrix> rows) const {
  const Index size = upper_.rows();
  for (Index first = (size - 1) / block * block; first >= 0; first -= block) {
    const Index count = std::min(block, size - first), rest = size - first - count;
    auto part = rows.middleCols(first, count);
    part -=
        product(upper_.block(first, first + count, count, rest), rows.rightCols(rest).transpose())
            .transpose();
    part = product(part, block_inverses_.block(first, 0, count, count).transpose());
  }
}

}  // namespace covary
