#include "covary/classical_mds.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "numeric/centred.hpp"
#include "reduce/scaling/classical.hpp"

namespace covary {
namespace {

constexpr std::string_view way_out = "set n_landmarks";

/// Along a unit vector, B is a quadratic in the constant c, with leading term c^2 / 2. No constant
/// below its root will do, so move to the root for the most negative vector until there is none.
double least_constant(const PairTiles<double>& tiles) {
  constexpr int most_steps = 100;
  const double negligible = 1e-12 * InnerProducts(tiles).leading(1, 1e-3).values[0];
  double constant = 0;
  for (int step = 0; step < most_steps; ++step) {
    const Eigenpairs worst = InnerProducts(tiles, constant).leading(1, 1e-8, -1);
    const double lack = worst.values[0];
    if (lack <= negligible) break;
    const double slope =
        InnerProducts(tiles, constant + 1).times(worst.vectors).cwiseProduct(worst.vectors).sum() +
        lack - 0.5;
    constant += std::sqrt(slope * slope + 2 * lack) - slope;
  }
  return constant;
}

/// Distances between Euclidean rows have the inner products of the centred rows.
void fit_by_pca(ClassicalMds& model, const DataView& data, Index count) {
  const Index kept = std::min(count, data.cols());
  model.pca = fit_pca(data, {.n_components = kept});
  model.embedding = Matrix(data.rows(), count);
  const auto scores = model.embedding.view().block(0, 0, data.rows(), kept);
  Pca(model.pca).transform(data, scores);
  for (Index axis = 0; axis < kept; ++axis) {
    auto column = as_eigen(model.embedding).col(axis);
    const double sign = axis < model.pca.rank ? sign_of_largest(RowVector(column)) : 0;
    column *= sign;
    as_eigen(model.pca.components).row(axis) *= sign;
  }
  model.eigenvalues = orient(model.embedding, false);
  model.objects.count = data.rows();
  if (data.rows() <= TrainingSet::most_kept) {
    model.objects.rows = prepare(model.objects.space, data);
  }
}

}  // namespace

struct ClassicalMds::Scorer : Reference {
  using Reference::Reference;
};

ClassicalMds fit_classical_mds(const DataView& data, const ClassicalMdsOptions& options) {
  ClassicalMds model;
  const Metric& metric = options.metric;
  if (metric.name == "euclidean" || (metric.name == "minkowski" && metric.p == 2)) {
    check_training_data(data, {});
    check_map_size(data.rows(), options.n_components);
    model.objects.space = {"euclidean", 2, data.cols(), {}, {}, {}};
    fit_by_pca(model, data, options.n_components);
    return model;
  }

  TrainingSet all(data, metric);
  check_map_size(all.size(), options.n_components);
  model.landmarks =
      draw_landmarks(all.size(), options.n_landmarks, options.n_components, options.seed);
  std::optional<TrainingSet> few;
  TrainingSet& set = model.landmarks.empty() ? all : few.emplace(all, model.landmarks);
  const double factor = set.table().unit_factor();
  const auto tiles = options.add_constant
                         ? PairTiles<double>(set.table(), factor, way_out)
                         : PairTiles<double>(SquaredTable(set.table(), factor), 1, way_out);
  const double constant = options.add_constant ? least_constant(tiles) : 0;
  const auto products = options.add_constant ? InnerProducts(tiles, constant)
                                             : InnerProducts<double>::of_squares(tiles);
  const Axes axes = products.axes(options.n_components, exact_tol);
  model.triangulation = triangulation_of(axes, products.sums().row_means, 1 / factor);
  model.constant = constant / factor;

  model.embedding = few ? Matrix(all.size(), options.n_components)
                        : to_matrix(axes.coordinates.transpose() / factor);
  if (few) {
    all.for_each_block_to(*few, model.landmarks, [&](Range rows, Padded<double> cells) {
      for (Index i = 0; i < rows.count; ++i) {
        model.place(cells.row(i), model.embedding, rows.first + i);
      }
    });
  }
  model.eigenvalues = orient(model.embedding, few.has_value(), &model.triangulation);
  if (!few) model.eigenvalues = to_vector(axes.values / factor / factor);
  model.objects = set.release();
  return model;
}

void ClassicalMds::place(double* dissimilarities, const OutputView& out, Index row) const {
  const Index anchors = triangulation.weights.cols();
  // A new object at dissimilarity 0 from a training object is that object, and gets no constant.
  const Index self =
      constant > 0 ? std::find(dissimilarities, dissimilarities + anchors, 0.0) - dissimilarities
                   : 0;
  for (Index j = 0; j < anchors && constant > 0; ++j) {
    dissimilarities[j] += j == self ? 0 : constant;
  }
  triangulate(triangulation, dissimilarities, out, row);
}

void ClassicalMds::transform(const DataView& data, const OutputView& out) const {
  check_columns(data, n_features());
  check_output(out, data.rows(), n_components());
  if (pca.n_features() > 0) {
    return out.visit([&](auto cells) {
      pca.transform(data, cells.block(0, 0, cells.rows, pca.n_components()));
      for (Index axis = pca.n_components(); axis < cells.cols; ++axis) {
        for (Index row = 0; row < cells.rows; ++row) cells(row, axis) = 0;
      }
    });
  }
  const Scorer& scorer = scorer_.get([&] { return Scorer(objects, landmarks); });
  scorer.for_each_block(data, false, 0.25 * n_components(), [&](Range rows, Padded<double> cells) {
    for (Index i = 0; i < rows.count; ++i) place(cells.row(i), out, rows.first + i);
  });
}

Vector ClassicalMds::spectrum() const {
  const TrainingSet set(objects);
  const double factor = set.table().unit_factor();
  const PairTiles<double> tiles(set.table(), factor, way_out);
  const RowVector values =
      symmetric_eigen(view(InnerProducts(tiles, constant * factor).dense()), [](const RowVector&) {
        return Index{0};
      }).values;
  const double zero = 1e4 * epsilon * values.cwiseAbs().maxCoeff();
  return to_vector((values.array().abs() > zero).select(values / factor / factor, 0));
}

std::array<double, 2> ClassicalMds::goodness_of_fit() const {
  const auto share = [](double part, double whole) {
    return whole > 0 ? std::min(1.0, part / whole) : 1;
  };
  if (pca.n_features() > 0) {
    const RowVector kept = as_eigen(pca.explained_variance);
    return {share(kept.sum(), pca.total_variance), share(kept.sum(), pca.total_variance)};
  }
  const RowVector values = as_eigen(spectrum()), positive = values.cwiseMax(0);
  const double kept = positive.head(std::min(n_components(), values.size())).sum();
  return {share(kept, values.cwiseAbs().sum()), share(kept, positive.sum())};
}

void ClassicalMds::validate() const {
  objects.validate();
  require_intact(n_components() > 0 && std::ssize(eigenvalues) == n_components(), "axes");
  if (pca.n_features() > 0) {
    pca.validate();
    return require_intact(pca.n_features() == n_features() && pca.n_components() <= n_components(),
                          "axes");
  }
  validate_triangulation(triangulation, n_components(), objects.count);
  objects.validate_use(landmarks);
}

}  // namespace covary
