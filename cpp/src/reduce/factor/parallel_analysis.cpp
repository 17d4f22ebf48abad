#include "covary/parallel_analysis.hpp"

#include <algorithm>
#include <cmath>

#include "base/checks.hpp"
#include "numeric/centred.hpp"
#include "numeric/correlation/correlation.hpp"
#include "numeric/distributions.hpp"
#include "numeric/eigen/symmetric.hpp"

namespace covary {
namespace {

RowVector eigenvalues_of(const Matrix& matrix) {
  return symmetric_eigen(matrix.view(), [](const RowVector&) { return Index{0}; }).values;
}

/// Those of the scatter, once its columns are brought to the given deviations.
RowVector eigenvalues_of(Scatter scatter, const RowVector& deviations) {
  const RowVector factors = standardizing(as_eigen(scatter.diagonal())).cwiseProduct(deviations);
  if (!scatter.is_root) return eigenvalues_of(scaled(std::move(scatter.cells), factors));
  as_eigen(scatter.cells) *= factors.asDiagonal();
  return eigenvalues_of(cross_products(scatter.cells.view().transposed()));
}

/// A root of the scatter of independent normal columns, by Bartlett's decomposition.
Scatter normal_scatter(Random& random, double df, Index cols) {
  Matrix root(static_cast<Index>(std::min<double>(std::ceil(df), cols)), cols);
  for (Index i = 0; i < root.rows(); ++i) {
    fill_normal(random, {&root(i, i), static_cast<std::size_t>(cols - i)});
    root(i, i) = std::sqrt(draw_chi_square(random, df - i));
  }
  return {std::move(root), true};
}

/// Shuffles the cells that each column has, so gaps stay where they are. Columns are rows here.
Matrix shuffled(const DataView& data, Random& random) {
  Matrix result(data.cols(), data.rows());
  std::vector<Index> places;
  for (Index col = 0; col < data.cols(); ++col) {
    places.clear();
    for (Index row = 0; row < data.rows(); ++row) {
      if (std::isnan(result(col, row) = data(row, col))) continue;
      places.push_back(row);
      const auto other = static_cast<std::size_t>(random.uniform() * places.size());
      std::swap(result(col, row), result(col, places[other]));
    }
  }
  return result;
}

void check_options(const ParallelAnalysisOptions& options, double side) {
  check_at_least("n_iter", options.n_iter, 1);
  if (!(options.quantile >= 0 && options.quantile <= 1)) {
    fail({"quantile must be between 0 and 1; got ", options.quantile});
  }
  require_memory(side * (48 * side * num_threads() + 8.0 * options.n_iter), "parallel analysis",
                 "use fewer columns, or a sample of the rows");
}

/// What the columns are scaled to. Constant ones stay 0.
RowVector deviations_for(const RowVector& variances, const ParallelAnalysisOptions& options) {
  if (variances.isZero(0)) fail(ErrorKind::degenerate, {"every column is constant"});
  return options.scale ? variances.cwiseSign().eval() : variances.cwiseSqrt();
}

ParallelAnalysis compare(const RowVector& eigenvalues, const RowVector& deviations,
                         double n_samples, const ParallelAnalysisOptions& options,
                         FunctionRef<RowVector(Random&)> noise) {
  const auto count = static_cast<Index>(
      std::min<double>((deviations.array() > 0).count(), std::floor(n_samples - 1)));
  RowMatrix draws(count, options.n_iter);
  parallel_for(options.n_iter, options.n_iter * symmetric_eigen_cycles(count), [&](Index i) {
    Random random = Random::stream(options.seed, i);
    draws.col(i) = noise(random).head(count);
  });

  ParallelAnalysis result{0, to_vector(eigenvalues.head(count)), {}};
  const double place = options.quantile * (options.n_iter - 1);
  const auto below = static_cast<Index>(place), above = std::min(below + 1, options.n_iter - 1);
  for (auto row : draws.rowwise()) {
    std::sort(row.data(), row.data() + row.size());
    result.thresholds.push_back(std::lerp(row[below], row[above], place - below));
  }
  constexpr double margin = 1 + 1e-12;  // One column has the same eigenvalue as its noise.
  Index& kept = result.n_components;
  while (kept < count && eigenvalues[kept] > margin * result.thresholds[kept]) ++kept;
  return result;
}

ParallelAnalysis compare_with_normal(Scatter scatter, const RowVector& deviations, double n_samples,
                                     const ParallelAnalysisOptions& options) {
  const RowVector varying = deviations(positive_places(deviations));
  return compare(eigenvalues_of(std::move(scatter), deviations), deviations, n_samples, options,
                 [&](Random& random) {
                   return eigenvalues_of(normal_scatter(random, n_samples - 1, varying.size()),
                                         varying);
                 });
}

}  // namespace

ParallelAnalysis parallel_analysis(const DataView& data, const ParallelAnalysisOptions& options) {
  check_training_data(data, {});
  const double rows = data.rows();
  check_at_least("the number of rows", rows, 2);
  check_options(options, std::min<double>(rows, data.cols()));
  const ObservedMoments columns = observed_moments(data, {});
  const RowVector deviations = deviations_for(columns.variances * rows / (rows - 1), options);
  const bool complete = (columns.weights.array() == rows).all();
  const bool polychoric = options.correlation == Correlation::polychoric;
  const auto scatter_of = [&](const DataView& cells) -> Scatter {
    if (polychoric) return {polychoric_correlations(cells, {}, columns).cells};
    if (!complete) return {pairwise_correlations(cells, {}, columns).cells};
    return moments_of(cells, {}, {}, Precision::float64).scatter;
  };
  if (complete && !polychoric && !options.permute) {
    return compare_with_normal(scatter_of(data), deviations, rows, options);
  }
  require_memory(8 * rows * data.cols() * num_threads(), "shuffling the columns",
                 "use a sample of the rows");
  return compare(eigenvalues_of(scatter_of(data), deviations), deviations, rows, options,
                 [&](Random& random) {
                   const Matrix cells = shuffled(data, random);
                   return eigenvalues_of(scatter_of(cells.view().transposed()), deviations);
                 });
}

ParallelAnalysis parallel_analysis_of_covariance(const DataView& covariance, double n_samples,
                                                 const ParallelAnalysisOptions& options) {
  if (options.permute || options.correlation != Correlation::pearson) {
    fail({"shuffling and polychoric correlations need the rows, not their covariance"});
  }
  check_at_least("n_samples", n_samples, 2);
  check_options(options, covariance.cols());
  Matrix matrix = checked_covariance(covariance);
  const RowVector deviations = deviations_for(as_eigen(matrix).diagonal(), options);
  return compare_with_normal({std::move(matrix)}, deviations, n_samples, options);
}

}  // namespace covary
