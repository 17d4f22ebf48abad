#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "reduce/neighborhood/geodesics.hpp"
#include "reduce/scaling/classical.hpp"

namespace covary {
namespace {

/// Scales the geodesics between the anchors, and returns their places.
RowMatrix scale_anchors(Isomap& model, const PairTiles<double>& tiles, Index count, double factor) {
  const InnerProducts products(tiles);
  const Axes axes = products.axes(count, exact_tol, 10 * model.step * factor);
  const auto [row_means, squares] = products.sums();
  model.triangulation = triangulation_of(axes, row_means, 1 / factor);
  model.residual_variance = to_vector(residual_variances(tiles, axes.coordinates));
  model.reconstruction_error =
      std::sqrt(std::max(0.0, squares - axes.values.cwiseMax(0).squaredNorm())) / tiles.count() /
      factor / factor;
  return axes.coordinates / factor;
}

void embed_by_landmarks(Isomap& model, const Neighbors& graph, double longest, double factor) {
  const Index count = model.objects.count, marks = std::ssize(model.landmarks);
  require_memory((4.0 * marks + 300) * count + 16.0 * marks * marks, "the landmarks' paths",
                 "use fewer landmarks");
  const Places nodes = inverse_of(model.order);
  model.step = 0x1p-30 / unit_factor(longest) * (longest * unit_factor(longest) < 1.9 ? 1 : 2);
  model.landmark_paths.resize(marks * count);
  parallel_for(marks, marks * path_cycles(graph), [&](Index mark) {
    Vector lengths(count, infinity);
    lengths[nodes[model.landmarks[mark]]] = 0;
    shortest_paths(graph, lengths);
    for (Index node = 0; node < count; ++node) {
      model.landmark_paths[mark * count + node] =
          static_cast<std::int32_t>(lengths[node] / model.step + 0.5);
    }
  });
  const auto path = [&](Index mark, Index node) {
    return model.step * model.landmark_paths[mark * count + node];
  };
  const Matrix among = to_matrix(RowMatrix::NullaryExpr(
      marks, marks, [&](Index i, Index j) { return path(i, nodes[model.landmarks[j]]); }));
  scale_anchors(
      model, PairTiles<double>(GivenTable::to(among, marks, false), factor, "use fewer landmarks"),
      model.n_components(), factor);

  constexpr Index block = 32;
  parallel_blocks(count, block, 4.0 * marks, [&](Range part) {
    const Scratch<double> cells(block * marks);
    for (Index mark = 0; mark < marks; ++mark) {
      for (Index i = 0; i < part.count; ++i) cells[i * marks + mark] = path(mark, part.first + i);
    }
    for (Index i = 0; i < part.count; ++i) {
      triangulate(model.triangulation, &cells[i * marks], model.embedding,
                  model.order[part.first + i]);
    }
  });
}

}  // namespace

Isomap fit_isomap(const DataView& data, const IsomapOptions& options) {
  TrainingSet set(data, options.metric);
  const Index count = set.size();
  check_map_size(count, options.n_components);
  if (!(options.radius >= 0) && (options.n_neighbors < 1 || options.n_neighbors >= count)) {
    fail({"n_neighbors=", options.n_neighbors, " must be at least 1 and below n_samples=", count});
  }
  Isomap model;
  model.n_neighbors = options.n_neighbors;
  model.radius =
      options.radius >= 0 ? std::min(options.radius, std::numeric_limits<double>::max()) : -1;
  model.objects.count = count;
  model.landmarks = draw_landmarks(count, options.n_landmarks, options.n_components, options.seed);
  if (model.landmarks.empty()) {
    require_memory(4.0 * count * count, "the geodesics", "set n_landmarks");
  }

  Neighbors graph;
  {
    const NeighborSearch search(set.objects(), options.n_neighbors);
    graph = search.find(set, wish_for(model));
    const std::vector<Link> joins = joining_links(set, search, graph);
    model.pieces = std::ssize(joins) + 1;
    graph = undirected(joins.empty() ? graph : with_links(graph, joins));
  }
  model.order = local_order(graph, path_lanes);
  graph = renumbered(graph, model.order);
  Vector reach(count, infinity);
  reach[0] = 0;
  const double longest = 2 * reach[shortest_paths(graph, reach)], factor = unit_factor(longest);
  if (!(longest < 1e150)) {
    fail({"the arithmetic overflows: the geodesics are too long; rescale the data"});
  }

  model.embedding = Matrix(count, options.n_components);
  if (model.landmarks.empty()) {
    const RowMatrix places =
        scale_anchors(model, all_paths(graph, factor), options.n_components, factor);
    as_eigen(model.embedding)(model.order, Eigen::seqN(0, options.n_components)) =
        places.transpose();
  } else {
    embed_by_landmarks(model, graph, longest, factor);
  }
  model.eigenvalues = orient(model.embedding, !model.landmarks.empty(), &model.triangulation);
  for (Index node = 0; node < count; ++node) {
    model.degrees.push_back(static_cast<std::int32_t>(graph.starts[node + 1] - graph.starts[node]));
  }
  model.links = std::move(graph.indices);
  model.lengths = std::move(graph.distances);
  model.objects = set.release(0);
  return model;
}

}  // namespace covary
