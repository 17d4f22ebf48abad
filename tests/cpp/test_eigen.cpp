// Residuals, orthogonality and known spectra, on the matrices that break eigen-solvers.
#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <numbers>
#include <string>

#include "numeric/eigen/symmetric.hpp"
#include "random_matrix.hpp"

using namespace covary;

namespace {

RowMatrix with_spectrum(const RowVector& values) {
  RowMatrix basis = random_matrix(values.size(), values.size());
  orthonormalize_rows(basis);
  const RowMatrix matrix = product(basis.transpose(), RowMatrix(values.asDiagonal() * basis));
  return (matrix + matrix.transpose()) / 2;
}

void check_pairs(const RowMatrix& matrix, const Eigenpairs& pairs, double tol) {
  const Index count = pairs.vectors.rows();
  const double size = largest(pairs.values);
  CHECK(std::ranges::is_sorted(pairs.values, std::greater()));
  CHECK(largest(product(pairs.vectors, pairs.vectors.transpose()) -
                RowMatrix::Identity(count, count)) < 2e-14);
  CHECK(largest(product(pairs.vectors, matrix) -
                pairs.values.head(count).asDiagonal() * pairs.vectors) <= tol * size);
}

std::map<std::string, RowVector> spectra(Index size) {
  const auto each = [&](auto value) {
    RowVector values = RowVector::NullaryExpr(size, [&](Index i) -> double { return value(i); });
    std::ranges::sort(values, std::greater());
    return values;
  };
  return {{"even", each([&](Index i) { return 1.0 * i - size / 3; })},
          {"graded", each([&](Index i) { return std::pow(10, -30.0 * i / size); })},
          {"identity", each([](Index) { return 1; })},
          {"zero", each([](Index) { return 0; })},
          {"rank one", each([](Index i) { return i == 0; })},
          {"repeated", each([](Index i) { return i < 11   ? 5
                                                 : i < 13 ? 3
                                                          : 1.0 / i; })},
          {"clustered", each([](Index i) { return i % 4 + 1e-14 * i; })},
          {"close", each([](Index i) { return (i < 11 ? 5 : 1) + 1e-9 * i; })},
          {"huge", each([](Index i) { return 1e150 * (i % 50); })},
          {"tiny", each([](Index i) { return 1e-150 * (i % 50); })}};
}

}  // namespace

TEST_CASE("the full spectrum") {
  for (const Index size : {1, 2, 3, 8, 24, 25, 50, 131, 400}) {
    for (const auto& entry : spectra(size)) {
      const RowVector& values = entry.second;
      INFO(entry.first, " ", size);
      const RowMatrix matrix = with_spectrum(values);
      const Eigenpairs pairs = symmetric_eigen(view(matrix));
      CHECK(largest(pairs.values - values) <= 2e-14 * largest(values));
      check_pairs(matrix, pairs, 1e-14);
      const Index count = std::max<Index>(1, size / 7);
      const Eigenpairs few = leading_eigen(view(matrix), count);
      CHECK(largest(few.values - values.head(count)) <= 2e-14 * largest(values));
      check_pairs(matrix, few, 1e-14);
    }
  }
}

TEST_CASE("tridiagonal matrices: Toeplitz, and Wilkinson's glued together") {
  const Index size = 210;
  RowMatrix toeplitz = RowMatrix::Zero(size, size), glued = toeplitz;
  for (Index i = 0; i < size; ++i) {
    glued(i, i) = std::abs(i % 21 - 10.0);
    if (i == 0) continue;
    toeplitz(i, i - 1) = toeplitz(i - 1, i) = 1;
    glued(i, i - 1) = glued(i - 1, i) = i % 21 ? 1 : 1e-10;
  }
  const Eigenpairs pairs = symmetric_eigen(view(toeplitz));
  for (Index i = 0; i < size; ++i) {
    CHECK(std::abs(pairs.values[i] - 2 * std::cos((i + 1) * std::numbers::pi / (size + 1))) <
          1e-14);
  }
  check_pairs(toeplitz, pairs, 1e-14);
  check_pairs(toeplitz, leading_eigen(view(toeplitz), 30), 1e-14);
  check_pairs(glued, leading_eigen(view(glued), 30), 1e-14);
  check_pairs(glued, symmetric_eigen(view(glued)), 1e-14);
}

TEST_CASE("the largest pairs of an operator and of a matrix") {
  for (const Index size : {5, 30, 600}) {
    for (const auto& entry : spectra(size)) {
      const RowVector& values = entry.second;
      const RowMatrix matrix = with_spectrum(values);
      const auto apply = [&](const RowMatrix& rows) { return product(rows, matrix); };
      for (const Index count : {Index{1}, std::min<Index>(size, 14)}) {
        INFO(entry.first, " ", size, " ", count);
        for (const Eigenpairs& pairs :
             {largest_eigen(apply, size, count), largest_eigen(view(matrix), count)}) {
          CHECK(pairs.convergence.converged);
          CHECK(largest(pairs.values - values.head(count)) <= 1e-11 * largest(values));
          check_pairs(matrix, pairs, 2e-12);
        }
      }
    }
  }
}

TEST_CASE("Lanczos reports a budget that was too small") {
  const RowMatrix matrix = with_spectrum(RowVector::LinSpaced(300, 1, 2));
  const auto apply = [&](const RowMatrix& rows) { return product(rows, matrix); };
  CHECK_FALSE(largest_eigen(apply, 300, 3, {.budget = 40}).convergence.converged);
}
