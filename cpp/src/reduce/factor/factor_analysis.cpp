#include "covary/factor_analysis.hpp"
#include "chunks/messages.hpp"

#include <cmath>
#include <numbers>

#include "base/checks.hpp"
#include "numeric/cholesky.hpp"
#include "numeric/correlation/correlation.hpp"
#include "numeric/missing.hpp"
#include "reduce/factor/extraction.hpp"
#include "reduce/factor/rotation.hpp"

namespace covary {
namespace {

Index count_for(const FactorAnalysisOptions& options, double rows, Index cols) {
  if (options.n_components >= 0) return options.n_components;
  return rows > 0 && rows < cols ? std::lround(rows) : cols;
}

/// Whether the correlation matrix costs less than the passes over the rows that it saves.
bool is_worth_forming(const DataView& data, Index factors) {
  constexpr Index few_cols = 128, most_cols = 2048;
  const Index cols = data.cols();
  return cols <= few_cols || (cols <= 2 * data.rows() && cols <= std::max(most_cols, 64 * factors));
}

void check_options(const FactorAnalysisOptions& options, Index cols) {
  if (options.n_components != -1) check_count("n_components", options.n_components, cols);
  check_at_least("n_init", options.n_init, 0);
  check_at_least("max_iter", options.max_iter, 1);
  check_at_least("tol", options.tol, 0);
  if (!(options.min_uniqueness >= 1e-7 && options.min_uniqueness < 1)) {
    fail({"min_uniqueness must be at least 1e-7 and below 1; got ", options.min_uniqueness});
  }
  const Vector& start = options.noise_variance_init;
  if (!start.empty() && std::ssize(start) != cols) {
    fail({"noise_variance_init has ", start.size(), " entries, but X has ", cols, " columns"});
  }
  for (const double variance : start) check_at_least("noise_variance_init", variance, 0);
  if (options.rotation) check_options(*options.rotation);
}

std::string in_words(const FactorAnalysisOptions& options) {
  constexpr const char* methods[] = {"maximum likelihood", "minimum residual", "principal axes"};
  constexpr const char* rotations[] = {"varimax", "quartimax", "promax", "oblimin", "geomin"};
  const std::string words = methods[static_cast<int>(options.method)];
  if (!options.rotation) return words;
  return words + " with " + rotations[static_cast<int>(options.rotation->method)] + " rotation";
}

/// Sets what the model knows of each column, and returns those that vary.
std::vector<Index> describe(FactorAnalysis& model, Vector mean, const RowVector& variances,
                            double n_samples) {
  model.mean = std::move(mean);
  if (n_samples > 0 && n_samples < 2) {
    fail(ErrorKind::degenerate, {"factor analysis needs at least 2 samples; got 1 sample"});
  }
  std::vector<Index> columns = positive_places(variances);
  if (columns.empty()) fail(ErrorKind::degenerate, {"every column is constant"});
  model.deviations = to_vector(variances.cwiseSqrt());
  model.n_samples = n_samples;
  return columns;
}

std::vector<Index> describe(FactorAnalysis& model, const Moments& moments,
                            const RowVector& squares) {
  return describe(model, to_vector(as_eigen(moments.means).row(0)),
                  squares / std::max(moments.total_weight(), 1e-300), moments.n_samples());
}

void solve(FactorAnalysis& model, const Correlations& correlations,
           const std::vector<Index>& columns, FactorAnalysisOptions options) {
  const Index cols = model.n_features();
  const Index factors = options.n_components = count_for(options, model.n_samples, cols);
  const RowVector variances = as_eigen(model.deviations)(columns).cwiseAbs2();
  RowVector start;
  if (!options.noise_variance_init.empty()) {
    start = as_eigen(options.noise_variance_init)(columns).cwiseQuotient(variances).cwiseMin(1);
  }
  Extraction found = extract_factors(correlations, options, start);
  if (options.method != FactorMethod::maximum_likelihood) {
    found.values = {correlations.discrepancy(found.loadings, found.uniquenesses)};
  }

  RowMatrix loadings = RowMatrix::Zero(cols, factors);
  loadings(columns, Eigen::seqN(0, found.loadings.rows())) = found.loadings.transpose();
  const Matrix plain = unrotated(view(loadings)).loadings;
  Rotation turned = options.rotation ? rotate(plain, *options.rotation) : unrotated(plain.view());
  model.unrotated =
      to_matrix(as_eigen(plain).transpose() * as_eigen(model.deviations).asDiagonal());
  model.rotation = std::move(turned.matrix);
  model.factor_correlation = std::move(turned.factor_correlation);
  model.rotation_converged = turned.convergence.converged;

  model.noise_variance.assign(cols, 0.0);
  as_eigen(model.noise_variance)(columns) = found.uniquenesses.cwiseProduct(variances);
  for (Index i = 0; i < std::ssize(columns); ++i) {
    if (found.uniquenesses[i] > options.min_uniqueness) continue;
    model.heywood.push_back(static_cast<std::int32_t>(columns[i]));
  }
  const double constant = (2 * std::numbers::pi * variances.array()).log().sum();
  model.log_likelihoods =
      to_vector(-model.n_samples / 2 * (as_eigen(found.values).array() + constant));
  model.convergence = found.convergence;
  model.bartlett = options.bartlett;
  model.polychoric = options.correlation == Correlation::polychoric;
  model.method = in_words(options);
  model.unready.clear();
}

void solve_from_moments(FactorAnalysis& model, const FactorAnalysisOptions& options) {
  const Matrix& scatter = model.moments.scatter.cells;
  const std::vector<Index> columns = describe(model, model.moments, as_eigen(scatter).diagonal());
  solve(model, Correlations(model.correlation(), columns), columns, options);
}

Moments dense_moments(const DataView& data, Weights weights) {
  Moments moments = moments_of(data, weights, {}, Precision::float64);
  if (moments.scatter.is_root) moments.scatter = {moments.scatter.dense(), false};
  return moments;
}

FactorAnalysis fit_complete(const DataView& data, const FactorAnalysisOptions& options,
                            Weights weights) {
  FactorAnalysis model;
  if (is_worth_forming(data, count_for(options, data.rows(), data.cols()))) {
    model.moments = dense_moments(data, weights);
    solve_from_moments(model, options);
    return model;
  }
  const ColumnMoments found = column_moments(data, weights);
  const std::vector<Index> columns = describe(model, found.moments, found.squares);
  const Origin origin(model.mean, to_vector(standardizing(found.squares)));
  const Centred rows{data, origin, weights};
  solve(model, Correlations(rows, columns), columns, options);
  return model;
}

/// Sets negative eigenvalues to 0, and restores the unit diagonal. Returns whether there were any.
bool smooth(Matrix& correlation) {
  constexpr double rounding = 1e-10;
  Matrix lifted = correlation;
  as_eigen(lifted).diagonal().array() += rounding;
  if (Cholesky::of(std::move(lifted), 0)) return false;
  const Eigenpairs pairs = symmetric_eigen(correlation.view());
  const RowMatrix root = pairs.values.cwiseMax(0).cwiseSqrt().asDiagonal() * pairs.vectors;
  const RowVector units = standardizing(root.colwise().squaredNorm());
  correlation = scaled(cross_products(view(root)),
                       units.cwiseProduct(as_eigen(correlation).diagonal().transpose()));
  return true;
}

FactorAnalysis fit_by_pairs(const DataView& data, const FactorAnalysisOptions& options,
                            Weights weights) {
  require_memory(64.0 * data.cols() * data.cols(), "the correlations of each pair",
                 "use fewer columns, or ProbabilisticPCA");
  FactorAnalysis model;
  const ObservedMoments observed = observed_moments(data, weights);
  const std::vector<Index> columns =
      describe(model, to_vector(observed.means), observed.variances, observed.n_samples);
  PairCorrelations pairs = options.correlation == Correlation::polychoric
                               ? polychoric_correlations(data, weights, observed)
                               : pairwise_correlations(data, weights, observed);
  model.smoothed = smooth(pairs.cells);
  model.n_samples = pairs.n_samples;
  model.given_correlation = std::move(pairs.cells);
  solve(model, Correlations(model.given_correlation, columns), columns, options);
  return model;
}

}  // namespace

FactorAnalysis fit_factor_analysis(const DataView& data, const FactorAnalysisOptions& options,
                                   Weights weights) {
  check_training_data(data, weights);
  check_some_weight(weights);
  check_options(options, data.cols());
  require_memory(128.0 * count_for(options, data.rows(), data.cols()) * data.cols(),
                 "factor analysis", "ask for fewer components");
  const auto by_pairs = [&] { return fit_by_pairs(data, options, weights); };
  if (options.correlation == Correlation::polychoric) return by_pairs();
  return by_completeness(data, [&] { return fit_complete(data, options, weights); }, by_pairs);
}

FactorAnalysis fit_factor_analysis(const Chunks& chunks, const FactorAnalysisOptions& options) {
  check_options(options, chunks.cols);
  if (options.correlation != Correlation::pearson) {
    fail({"polychoric correlations need all the rows at once; fit to a sample"});
  }
  FactorAnalysis model;
  model.moments = ask(chunks, {.task = Question::scatter}).moments;
  model.moments.scatter = {model.moments.scatter.dense(), false};
  solve_from_moments(model, options);
  return model;
}

FactorAnalysis partial_fit_factor_analysis(const FactorAnalysis& earlier, const DataView& chunk,
                                           const FactorAnalysisOptions& options, Weights weights) {
  check_training_data(chunk, weights);
  if (earlier.n_features() > 0) check_columns(chunk, earlier.n_features());
  check_options(options, chunk.cols());
  if (options.correlation != Correlation::pearson) {
    fail({"partial_fit cannot compute polychoric correlations; call fit"});
  }
  if (earlier.n_features() > 0 && earlier.moments.empty()) {
    fail({"this model cannot be continued, because its fit never formed the covariance of ",
          "complete rows; call partial_fit for every chunk, the first included"});
  }
  FactorAnalysis model;
  model.moments = earlier.moments;
  model.moments.merge(dense_moments(chunk, weights));
  solve_if_determined(model, [&] { solve_from_moments(model, options); });
  return model;
}

FactorAnalysis fit_factor_analysis_from_covariance(const DataView& covariance,
                                                   const FactorAnalysisOptions& options,
                                                   std::span<const double> mean, double n_samples) {
  Matrix matrix = checked_covariance(covariance);
  check_options(options, matrix.cols());
  FactorAnalysis model;
  const RowVector variances = as_eigen(matrix).diagonal();
  const std::vector<Index> columns =
      describe(model, checked_mean(mean, matrix.cols(), n_samples), variances, n_samples);
  model.given_correlation = scaled(std::move(matrix), standardizing(variances));
  solve(model, Correlations(model.given_correlation, columns), columns, options);
  return model;
}

}  // namespace covary
