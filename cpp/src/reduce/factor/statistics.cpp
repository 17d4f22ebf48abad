// What a fitted factor analysis derives for its reader.
#include <cmath>

#include "base/checks.hpp"
#include "covary/factor_analysis.hpp"
#include "numeric/cholesky.hpp"
#include "numeric/distributions.hpp"
#include "reduce/factor/extraction.hpp"

namespace covary {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

Index count_varying(const Vector& deviations) {
  return (as_eigen(deviations).array() > 0).count();
}

RowVector units_of(const FactorAnalysis& model) {
  check_ready(model.unready);
  return standardizing(as_eigen(model.deviations).cwiseAbs2());
}

/// Each row's squares off the diagonal.
RowVector off_diagonal_squares(RowMatrix matrix) {
  matrix.diagonal().setZero();
  return matrix.rowwise().squaredNorm();
}

/// Compares the squared correlations with the squared partial correlations.
void add_adequacy(FactorStatistics& result, const Matrix& correlation, const Cholesky& cholesky,
                  const std::vector<Index>& columns) {
  const RowMatrix root = cholesky.inverse_upper().rowwise().normalized();
  const RowVector plain = off_diagonal_squares(as_eigen(correlation));
  const RowVector partial = off_diagonal_squares(product(root, root.transpose()));
  result.kmo = plain.sum() / (plain + partial).sum();
  as_eigen(result.column_kmo)(columns) = plain.cwiseQuotient(plain + partial);
}

/// Both tests have Bartlett's correction for small samples.
void add_tests(FactorStatistics& result, double discrepancy, double log_determinant, double n,
               double cols, double factors) {
  const double size = n - 1 - (2 * cols + 5) / 6, df = result.df;
  if (size <= 0 || cols < 2) return;
  result.bartlett_chi_square = std::max(0.0, -size * log_determinant);
  result.bartlett_p_value = chi_square_tail(result.bartlett_chi_square, result.bartlett_df);
  if (df <= 0 || size <= 2 * factors / 3) return;
  result.chi_square =
      (size - 2 * factors / 3) * std::max(0.0, discrepancy - log_determinant - cols);
  result.p_value = chi_square_tail(result.chi_square, df);
  result.rmsea = std::sqrt(std::max(0.0, result.chi_square - df) / (df * (n - 1)));
  const double baseline = (size - 2 * factors / 3) * -log_determinant / result.bartlett_df;
  result.tli = (baseline - result.chi_square / df) / (baseline - 1);
  result.bic = result.chi_square - df * std::log(n);
}

}  // namespace

Matrix FactorAnalysis::loadings() const {
  const RowVector units = units_of(*this);
  const Matrix rotated = components();
  return to_matrix(units.asDiagonal() * as_eigen(rotated).transpose());
}

Matrix FactorAnalysis::structure() const {
  const Matrix pattern = loadings();
  return to_matrix(product(as_eigen(pattern), as_eigen(factor_correlation)));
}

Vector FactorAnalysis::uniquenesses() const {
  const RowVector shares = units_of(*this).cwiseAbs2().cwiseProduct(as_eigen(noise_variance));
  return to_vector((shares.array() > 0).select(shares, 1));
}

Vector FactorAnalysis::communalities() const {
  const Vector shares = uniquenesses();
  return to_vector(1 - as_eigen(shares).array());
}

Vector FactorAnalysis::explained_variance() const {
  const Matrix pattern = loadings(), correlations = structure();
  return to_vector(as_eigen(pattern).cwiseProduct(as_eigen(correlations)).colwise().sum());
}

double FactorAnalysis::degrees_of_freedom() const {
  return spare_correlations(count_varying(deviations), n_components());
}

Index FactorAnalysis::most_factors() const {
  const Index cols = count_varying(deviations);
  Index count = 0;
  while (spare_correlations(cols, count + 1) >= 0 && count < cols) ++count;
  return count;
}

Matrix FactorAnalysis::correlation() const {
  if (moments.empty()) return given_correlation;
  return scaled(moments.scatter.dense(), standardizing(as_eigen(moments.scatter.diagonal())));
}

FactorStatistics FactorAnalysis::statistics() const {
  const std::vector<Index> columns = positive_places(as_eigen(deviations));
  const RowVector units = units_of(*this);
  const double cols = std::ssize(columns);
  FactorStatistics result{.chi_square = undefined,
                          .df = degrees_of_freedom(),
                          .p_value = undefined,
                          .rmsea = undefined,
                          .tli = undefined,
                          .bic = undefined,
                          .rmsr = undefined,
                          .kmo = undefined,
                          .column_kmo = Vector(n_features(), undefined),
                          .bartlett_chi_square = undefined,
                          .bartlett_df = cols * (cols - 1) / 2,
                          .bartlett_p_value = undefined};
  Matrix all = correlation();
  if (all.empty()) return result;
  const Correlations sample(std::move(all), columns);
  const RowMatrix plain =
      as_eigen(unrotated)(Eigen::seqN(0, n_components()), columns) * units(columns).asDiagonal();
  RowMatrix residuals = as_eigen(sample.matrix());
  subtract_product(residuals, plain.transpose(), plain);
  result.rmsr = std::sqrt(off_diagonal_squares(std::move(residuals)).sum() / (cols * (cols - 1)));

  const auto cholesky = Cholesky::of(sample.matrix(), 1e-12);
  if (!cholesky) return result;
  add_adequacy(result, sample.matrix(), *cholesky, columns);
  const Vector shares = uniquenesses();
  add_tests(result, sample.discrepancy(plain, as_eigen(shares)(columns)),
            cholesky->log_determinant(), n_samples, cols, n_components());
  return result;
}

void FactorAnalysis::validate() const {
  FactorModel::validate();
  const Index cols = n_features();
  moments.validate(1, cols);
  require_intact(!moments.scatter.is_root, "moments");
  require_intact(given_correlation.empty() ||
                     (given_correlation.rows() == cols && given_correlation.cols() == cols),
                 "correlations");
  if (!unready.empty()) return;
  require_intact(std::ssize(deviations) == cols && (as_eigen(deviations).array() >= 0).all(),
                 "deviations");
  for (const Index col : heywood) require_intact(col >= 0 && col < cols, "Heywood cases");
}

}  // namespace covary
