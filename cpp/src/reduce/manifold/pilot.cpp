#include "reduce/manifold/pilot.hpp"

#include <cmath>

#include "covary/pca.hpp"
#include "numeric/centred.hpp"
#include "numeric/sampling.hpp"
#include "reduce/manifold/graph_start.hpp"

namespace covary {
namespace {

/// For a curve and for a surface. Few centres see through thick noise; many follow tight turns.
struct Plan {
  Index most_rows;
  Index most_components;
  Index few_centers;
  Index most_centers;
  double rows_per_center;
};
constexpr Plan plans[] = {{1000, 5, 10, 80, 6}, {3000, 6, 30, 200, 10}};

/// The counts of centres for the starts that follow a graph.
std::vector<Index> resolutions(const Plan& plan, double n_samples) {
  const auto many =
      static_cast<Index>(std::min<double>(n_samples / plan.rows_per_center, plan.most_centers));
  if (n_samples < plan.few_centers) return {};
  if (n_samples < 2 * plan.few_centers) return {static_cast<Index>(n_samples / 2)};
  if (many < 2 * plan.few_centers) return {plan.few_centers};
  return {plan.few_centers, many};
}

Matrix scaled_cells(const ScaledRows& all, const Sample& sample) {
  return Centred{all.data, all.origin, {},
                 {},       false,      RowSet(sample.rows.data(), std::ssize(sample.rows))}
      .to_dense();
}

ScaledRows rows_of(const Matrix& cells, const Sample& sample) {
  const RowVector weights = as_eigen(sample.weights);  // Aligned, so its sum always rounds alike.
  return {cells, Origin(Vector(cells.cols())), sample.weights, weights.sum(),
          weights.dot(as_eigen(cells).rowwise().squaredNorm()) / weights.sum()};
}

/// Takes the steps that many rows would need on a larger sample, in all the columns.
void rehearse(Pilot& pilot, const ScaledRows& all, Shape shape, const ManifoldOptions& options) {
  constexpr Index sample_rows = 25'000;
  if (all.data.rows() < 4 * sample_rows) return;
  const Sample sample = representative_rows(all.data.rows(), all.weights, sample_rows);
  const Matrix cells = scaled_cells(all, sample);
  const ScaledRows rows = rows_of(cells, sample);
  Alternation run(rows, shape,
                  {options.df > 0 ? options.df : pilot.fit.df, options.tol, sample_rows});
  run.start_on(pilot.fit, pilot.basis);
  run.run(options.max_iter);
  pilot.fit = run.best();
  pilot.basis.resize(0, 0);
}

}  // namespace

void Start::apply(Alternation& alternation, Shape shape) const {
  if (points.size() == 0) return alternation.start_at(coordinates);
  if (!shape.closed || points.topRows(1) == points.bottomRows(1)) {
    return alternation.start_on(Polyline(points));
  }
  RowMatrix ring(points.rows() + 1, points.cols());
  ring << points, points.topRows(1);
  alternation.start_on(Polyline(std::move(ring)));
}

RowMatrix flat_coordinates(const Matrix& scores, const Vector& variances, Shape shape) {
  if (!shape.closed) return as_eigen(scores).leftCols(shape.dimensions).transpose();
  const double stretch =
      variances[1] > epsilon * variances[0] ? std::sqrt(variances[0] / variances[1]) : 1;
  return RowMatrix::NullaryExpr(1, scores.rows(), [&](Index, Index row) {
    return std::atan2(stretch * scores(row, 1), scores(row, 0));
  });
}

Pilot run_pilot(const ScaledRows& all, double n_samples, Shape shape,
                const ManifoldOptions& options, const Start& given) {
  const Plan& plan = plans[shape.dimensions - 1];
  const Sample sample = representative_rows(all.data.rows(), all.weights, plan.most_rows);
  const Index count = std::ssize(sample.rows);
  if (count == plan.most_rows) n_samples = count;
  const Matrix cells = scaled_cells(all, sample);
  const Index size = std::min({plan.most_components, cells.cols(), count});
  const Pca pca = fit_pca(cells, {.n_components = size}, sample.weights);
  const Index kept = std::clamp<Index>(pca.rank, std::min<Index>(size, 2), size);
  const RowMatrix basis = as_eigen(pca.components).topRows(kept);
  const Matrix scores = to_matrix(product(as_eigen(cells), basis.transpose()));
  const ScaledRows rows = rows_of(scores, sample);

  const bool races = given.empty() && !options.pca_start && kept > shape.dimensions;
  const std::vector<Index> centers = races ? resolutions(plan, n_samples) : std::vector<Index>();
  const auto start_for = [&](Index i) -> Start {
    if (i > 0 && shape.dimensions == 1) {
      return {backbone(scores, sample.weights, centers[i - 1]), {}};
    }
    if (i > 0) return {{}, unrolled(scores, sample.weights, centers[i - 1])};
    if (given.empty()) return {{}, flat_coordinates(scores, pca.explained_variance, shape)};
    if (given.points.size() > 0) return {product(given.points, basis.transpose()), {}};
    return {{}, given.coordinates(Eigen::seqN(0, shape.dimensions), sample.rows)};
  };
  const AlternationOptions trial{options.df, std::max(options.tol, 0.01), n_samples, true,
                                 pca.explained_variance[kept - 1]};
  std::vector<Alternation> runs(1 + centers.size(), Alternation(rows, shape, trial));
  parallel_for(std::ssize(runs), 300.0 * count * std::ssize(runs), [&](Index i) {
    constexpr Index most_steps = 20;
    start_for(i).apply(runs[i], shape);
    runs[i].run(most_steps);
  });

  constexpr double margin = 0.05;  // A later start must win clearly.
  const Alternation* winner = &runs[0];
  for (const Alternation& run : runs) {
    if (run.best().score < winner->best().score - margin) winner = &run;
  }
  Pilot pilot{winner->best(), basis, pca.total_variance > 0.1};
  if (!pilot.is_representative) pilot.fit.df = least_df(shape);
  if (pilot.is_representative && given.empty()) rehearse(pilot, all, shape, options);
  return pilot;
}

}  // namespace covary
