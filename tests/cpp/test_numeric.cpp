#include <doctest/doctest.h>

#include "covary/moments.hpp"
#include "numeric/cholesky.hpp"
#include "numeric/distributions.hpp"
#include "random_matrix.hpp"

using namespace covary;

TEST_CASE("the product equals Eigen's on every shape and layout") {
  for (const Index rows : {1, 7, 33, 300}) {
    for (const Index depth : {0, 1, 9, 401}) {
      for (const Index cols : {1, 8, 25, 100}) {
        const RowMatrix a = random_matrix(rows, depth), b = random_matrix(depth, cols, 2);
        const Eigen::MatrixXd a_by_columns = a, b_by_columns = b;
        RowMatrix expected = a * b;
        CHECK(largest(product(a, b) - expected) < 1e-12);
        CHECK(product(a_by_columns, b_by_columns) == product(a, b));
        subtract_product(expected, a, b_by_columns);
        CHECK(largest(expected) < 1e-12);
      }
    }
  }
}

TEST_CASE("moments equal the two-pass sums, whole or merged from chunks") {
  for (const Index cols : {1, 3, 17, 70, 200}) {
    for (const Index groups : {1, 3}) {
      const Index rows = 700;
      const RowMatrix centred = (random_matrix(rows, cols) * 1024).array().round() / 1024;
      const RowMatrix data = centred.array() + 1e6;
      const Vector weights = to_vector((random_matrix(1, rows, 2) * 3).cwiseMax(0));
      std::vector<std::int32_t> codes(rows);
      RowMatrix members = RowMatrix::Zero(groups, rows);
      for (Index row = 0; row < rows; ++row) {
        codes[row] = static_cast<std::int32_t>(row * groups / rows);
        members(codes[row], row) = weights[row];
      }
      const RowMatrix means =
          members.rowwise().sum().cwiseInverse().asDiagonal() * members * centred;
      const RowMatrix residuals = centred - means(codes, Eigen::seqN(0, cols));
      const RowMatrix scatter = residuals.transpose() * as_eigen(weights).asDiagonal() * residuals;

      for (const Index step : {rows, Index{300}, Index{11}}) {
        Moments found;
        for (Index first = 0; first < rows; first += step) {
          const Index count = std::min(step, rows - first);
          found.merge(compute_moments(view(data.middleRows(first, count)),
                                      std::span(weights).subspan(first, count),
                                      {std::span(codes).subspan(first, count), groups}));
        }
        CHECK(found.rows == (as_eigen(weights).array() > 0).count());
        CHECK(largest(((as_eigen(found.means) - means).array() - 1e6).matrix()) < 1e-8);
        CHECK(largest(as_eigen(found.scatter.dense()) - scatter) < (step == rows ? 1e-11 : 1e-7));
      }
    }
  }
}

TEST_CASE("Gram-Schmidt replaces dependent rows and keeps the span of the others") {
  RowMatrix rows = random_matrix(60, 60);
  rows.row(5) = rows.row(2) + rows.row(3);
  rows.row(40).setZero();
  rows.row(41) = rows.row(0) + 1e-12 * rows.row(41);
  const RowMatrix original = rows;
  orthonormalize_rows(rows);
  CHECK(largest(rows * rows.transpose() - RowMatrix::Identity(60, 60)) < 1e-14);
  const RowMatrix coordinates = original * rows.transpose();
  CHECK(largest(RowMatrix(coordinates.triangularView<Eigen::StrictlyUpper>())) < 1e-13);
}

TEST_CASE("Cholesky solves, and finds the null space of dependent columns") {
  for (const Index size : {1, 5, 48, 131}) {
    RowMatrix root = random_matrix(3 * size, size) / std::sqrt(size);
    const RowMatrix matrix = root.transpose() * root, rows = random_matrix(4, size, 2);
    const auto cholesky = Cholesky::of(to_matrix(matrix), 1e-8);
    REQUIRE(cholesky);
    RowMatrix solved = rows;
    cholesky->solve(solved);
    cholesky->solve_transposed(solved);
    CHECK(largest(solved * matrix - rows) < 1e-12);

    if (size == 1) continue;
    root.col(size / 2) = root.col(0) - root.col(1);
    const Matrix singular = to_matrix(root.transpose() * root);
    CHECK_FALSE(Cholesky::of(singular, 1e-8));
    const RowMatrix null = Cholesky::of(singular, 1e-8, 1e-12)->null_space();
    CHECK(null.rows() == 1);
    CHECK(largest(root * null.transpose()) < 1e-13);
  }
}

TEST_CASE("tail probabilities, against their closed forms") {
  for (const double x : {1e-3, 0.5, 3.0, 40.0, 900.0}) {
    CHECK(chi_square_tail(x, 2) / std::exp(-x / 2) == doctest::Approx(1).epsilon(1e-12));
    CHECK(chi_square_tail(x, 1) / std::erfc(std::sqrt(x / 2)) == doctest::Approx(1).epsilon(1e-12));
    CHECK(f_tail(x, 2, 30) / std::pow(1 + x / 15, -15) == doctest::Approx(1).epsilon(1e-12));
    const double cut = std::sqrt(x) / 4;
    CHECK(normal_quantile(normal_cdf(-cut)) == doctest::Approx(-cut).epsilon(1e-12));
  }
  CHECK(f_tail(1, 1e6, 1e6) == doctest::Approx(0.5).epsilon(1e-8));
  CHECK(f_tail(infinity, 3, 4) == 0);
}
