#include <cmath>

#include "base/checks.hpp"
#include "covary/cca.hpp"
#include "numeric/distributions.hpp"
#include "numeric/row_map.hpp"

namespace covary {
namespace {

RowMap forward(const CcaBlock& block) {
  // Standardising first keeps the weights within the range of float32.
  const RowVector factors = standardizing(as_eigen(block.deviations).cwiseAbs2());
  return {Origin(block.mean, to_vector(factors)),
          as_eigen(block.coefficients).transpose() * factors.cwiseInverse().asDiagonal()};
}

RowMap backward(const CcaBlock& block, const Matrix& regression) {
  return {Origin(Vector(regression.cols())), as_eigen(regression), as_eigen(block.mean)};
}

void validate_block(const CcaBlock& block, Index pairs) {
  for (const Matrix* part :
       {&block.coefficients, &block.loadings, &block.cross_loadings, &block.reconstruction}) {
    require_intact(part->rows() == block.n_features() && part->cols() == pairs, "weights");
  }
  require_intact(block.deviations.size() == block.mean.size() && block.rank >= pairs &&
                     block.rank <= block.n_features(),
                 "deviations");
}

}  // namespace

struct Cca::Maps {
  RowMap from_x;
  RowMap from_y;
  RowMap to_x;
  RowMap to_y;
  RowMap prediction;
};

const Cca::Maps& Cca::maps() const {
  check_ready(unready);
  return maps_.get([&] {
    return Maps{forward(x), forward(y), backward(x, x.reconstruction),
                backward(y, y.reconstruction), backward(y, prediction)};
  });
}

Vector CcaBlock::redundancy() const {
  return to_vector(as_eigen(cross_loadings).colwise().squaredNorm() /
                   (as_eigen(deviations).array() > 0).count());
}

Vector Cca::correlations() const {
  check_ready(unready);
  return to_vector(as_eigen(all_correlations).head(n_components()));
}

Matrix Cca::weights(const CcaBlock& block) const {
  if (!scale) return block.coefficients;
  return to_matrix(as_eigen(block.deviations).asDiagonal() * as_eigen(block.coefficients));
}

Matrix Cca::loadings(const CcaBlock& block, bool cross) const {
  const Matrix& found = cross ? block.cross_loadings : block.loadings;
  return scale ? found : to_matrix(as_eigen(block.deviations).asDiagonal() * as_eigen(found));
}

WilksTests Cca::wilks_tests() const {
  check_ready(unready);
  if (has_ridge) fail({"Wilks' tests do not hold with a ridge"});
  WilksTests tests;
  const auto squares = as_eigen(all_correlations).array().square();
  const double size = n_samples - 1.5 - (x.rank + y.rank) / 2.0;
  for (Index i = 0; i < n_components(); ++i) {
    const double p = x.rank - i, q = y.rank - i, df1 = p * q;
    const double log_lambda = (-squares.tail(squares.size() - i)).log1p().sum();
    const double root = df1 > 2 ? std::sqrt((df1 * df1 - 4) / (p * p + q * q - 5)) : 1;
    const double df2 = size * root - df1 / 2 + 1, f = std::expm1(-log_lambda / root) * df2 / df1;
    tests.lambda.push_back(std::exp(log_lambda));
    tests.f.push_back(f);
    tests.df1.push_back(df1);
    tests.df2.push_back(df2);
    tests.p_value.push_back(f_tail(f, df1, df2));
  }
  return tests;
}

Matrix Cca::coef() const {
  check_ready(unready);
  require_memory(16.0 * n_targets() * n_features(), "the coefficients", "call predict");
  return to_matrix(product(as_eigen(prediction), as_eigen(x.coefficients).transpose()));
}

Vector Cca::intercept() const {
  check_ready(unready);
  const RowMatrix variates = product(as_eigen(x.mean), as_eigen(x.coefficients));
  return to_vector(as_eigen(y.mean) - product(variates, as_eigen(prediction).transpose()));
}

void Cca::transform(const DataView& data, const OutputView& variates) const {
  maps().from_x.write(data, variates);
}

void Cca::transform_y(const DataView& data, const OutputView& variates) const {
  const RowMap& map = maps().from_y;
  check_columns(data, n_targets(), "y");
  try {
    map.write(data, variates);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::value) check_finite(data, "y");
    throw;
  }
}

void Cca::inverse_transform(const DataView& variates, const OutputView& data) const {
  maps().to_x.write(variates, data);
}

void Cca::inverse_transform_y(const DataView& variates, const OutputView& data) const {
  maps().to_y.write(variates, data);
}

void Cca::predict(const DataView& data, const OutputView& targets) const {
  const Maps& all = maps();
  check_output(targets, data.rows(), n_targets());
  const double cycles = 1.0 * n_targets() / n_components() + product_cycles<double>(n_targets());
  all.from_x.for_each_tile(data, cycles, [&]<class T>(Range rows, Padded<T> variates) {
    targets.visit([&](auto out) {
      all.prediction.write(variates.view(n_components(), rows.count).transposed(),
                           out.block(rows.first, 0, rows.count, out.cols));
    });
  });
}

void Cca::validate() const {
  require_intact(n_features() > 0 && n_targets() > 0, "means");
  moments.validate(1, n_features() + n_targets());
  if (!unready.empty()) return;
  validate_block(x, n_components());
  validate_block(y, n_components());
  require_intact(n_components() > 0 && prediction.rows() == n_targets() &&
                     std::ssize(all_correlations) == std::min(x.rank, y.rank),
                 "correlations");
}

}  // namespace covary
