// Blocked, so that all but the squares on the diagonal is the threaded matrix product.
#include "numeric/cholesky.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "base/scratch.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>;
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
    if (!factorize_square({first, count}, least_pivot, zero)) return false;
    const auto inverse = block_inverses_.block(first, 0, count, count);
    auto beside = u.block(first, first + count, count, rest);
    beside = product(inverse.transpose(), beside);
    u.block(first, 0, count, first).setZero();
    for (const Index row : dependent_) {
      if (row >= first) beside.row(row - first).setZero();
    }
  }
  return true;
}

bool Cholesky::factorize_square(Range rows, double least_pivot, double zero) {
  const Index count = rows.count, width = simd::padded<double>(count);
  auto cells = as_eigen(upper_).block(rows.first, rows.first, count, count);
  const Scratch<double> memory(2 * count * width);
  std::fill_n(memory.data(), 2 * count * width, 0.0);
  const Padded<double> u{memory.data(), width}, inverse = u.at(count, 0);
  // Row i of `target` loses a mix of its rows `others`, from the pack of the diagonal on.
  const auto subtract = [&](Padded<double> target, Index i, MatrixView<const double> mix,
                            Index others) {
    const Index col = i / lanes * lanes;
    panel_product<double>(mix, target.at(others, col), width - col, target.at(i, col),
                          Update::subtract);
  };
  const auto scale = [&](double* row, Index i, double factor) {
    const Index first = i / lanes * lanes;
    const Pack is_left = Pack::from([&](Index lane) { return first + lane; }) < 1.0 * i;
    select(is_left, 0.0, Pack::load(row + first) * factor).store(row + first);
    for (Index j = first + lanes; j < width; j += lanes) {
      (Pack::load(row + j) * factor).store(row + j);
    }
  };
  for (Index i = 0; i < count; ++i) std::copy_n(&cells(i, i), count - i, u.row(i) + i);
  for (Index i = 0; i < count; ++i) {
    double* const row = u.row(i);
    subtract(u, i, {u.data + i, 1, i, 0, width}, 0);
    if (std::abs(row[i]) <= zero) {
      dependent_.push_back(rows.first + i);
      std::fill_n(row, width, 0.0);
      row[i] = 1;
    }
    if (!(row[i] > least_pivot)) return false;
    scale(row, i, 1 / std::sqrt(row[i]));
  }
  for (Index i = 0; i < count; ++i) inverse.row(i)[i] = 1;
  for (Index i = count - 1; i >= 0; --i) {
    subtract(inverse, i, {u.row(i) + i + 1, 1, count - i - 1}, i + 1);
    scale(inverse.row(i), i, 1 / u.row(i)[i]);
    std::copy_n(u.row(i), count, &cells(i, 0));
    std::copy_n(inverse.row(i), count, &block_inverses_(rows.first + i, 0));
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
