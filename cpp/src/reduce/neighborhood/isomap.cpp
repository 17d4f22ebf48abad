#include "covary/isomap.hpp"

#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/graph/paths.hpp"
#include "reduce/scaling/classical.hpp"

namespace covary {
namespace {

constexpr Index side = PairTiles<double>::side;
static_assert(side == path_lanes);

Wish wish_for(const Isomap& model) {
  return model.radius >= 0 ? Wish{model.objects.count, model.radius} : Wish{model.n_neighbors};
}

double path_cycles(const Neighbors& graph) {
  return 600.0 * graph.starts.size() + 50.0 * graph.indices.size();
}

/// A search from each strip's nodes, which lie close together, fills the tiles above it.
PairTiles<double> all_paths(const Neighbors& graph, double factor) {
  const Index count = std::ssize(graph.starts) - 1, strips = ceil_div(count, side);
  PairTiles<double> tiles(count, "set n_landmarks");
  parallel_for(strips, strips * path_cycles(graph), [&](Index strip) {
    const Range own = tiles.objects_of(strip);
    const Scratch<double> lengths(count * side);
    std::fill_n(lengths.data(), count * side, infinity);
    Places sources(own.count);
    for (Index lane = 0; lane < own.count; ++lane) {
      sources[lane] = static_cast<std::int32_t>(own.first + lane);
      lengths[sources[lane] * side + lane] = 0;
    }
    shortest_paths(graph, sources, lengths.data());
    for (Index above = 0; above <= strip; ++above) {
      double* const tile = tiles.tile(above, strip);
      const double* const found = &lengths[above * side * side];
      const Index filled = tiles.objects_of(above).count * side;
      for (Index i = 0; i < filled; ++i) tile[i] = found[i] < infinity ? found[i] * factor : 0;
      std::fill(tile + filled, tile + side * side, 0.0);
    }
  });
  return tiles;
}

RowVector residual_variances(const PairTiles<double>& tiles, const RowMatrix& coordinates) {
  using Line = Eigen::Array<double, 1, side>;
  const Index axes = coordinates.rows();
  RowMatrix padded = RowMatrix::Zero(axes, tiles.padded());
  padded.leftCols(tiles.count()) = coordinates;
  // Row 0 is for the geodesics g, and each other for distances d: the sums of d, d^2 and d g.
  std::vector<RowMatrix> parts(tiles.chunks(2.0 * axes));
  tiles.for_each_chunk(2.0 * axes, [&](Index chunk, Range strips) {
    RowMatrix& sums = parts[chunk].setZero(axes + 1, 3 * side);
    tiles.for_each_tile(strips, [&](Range rows, Range cols, const double* tile) {
      const double share = rows.first == cols.first ? 0.5 : 1;
      const Line weights = Line::NullaryExpr([&](Index j) { return j < cols.count ? share : 0; });
      for (Index i = 0; i < rows.count; ++i) {
        const Eigen::Map<const Line> geodesics(tile + i * side);
        const auto add = [&](Index place, const Line& distances) {
          const Line weighted = weights * distances;
          sums.row(place).segment<side>(0).array() += weighted;
          sums.row(place).segment<side>(side).array() += weighted * distances;
          sums.row(place).segment<side>(2 * side).array() += weighted * geodesics;
        };
        add(0, geodesics);
        Line squares = Line::Zero();
        for (Index axis = 0; axis < axes; ++axis) {
          squares +=
              (padded.row(axis).segment<side>(cols.first).array() - padded(axis, rows.first + i))
                  .square();
          add(axis + 1, squares.sqrt());
        }
      }
    });
  });
  for (std::size_t chunk = 1; chunk < parts.size(); ++chunk) parts[0] += parts[chunk];
  const double pairs = tiles.count() * (tiles.count() - 1.0) / 2;
  const auto mean = [&](Index place, Index kind) {
    return parts[0].row(place).segment<side>(kind * side).sum() / pairs;
  };
  const auto variance = [&](Index place) {
    return mean(place, 1) - mean(place, 0) * mean(place, 0);
  };
  return RowVector::NullaryExpr(axes, [&](Index axis) {
    const double covariance = mean(axis + 1, 2) - mean(axis + 1, 0) * mean(0, 0),
                 scale = variance(0) * variance(axis + 1);
    return scale > 0 ? std::clamp(1 - covariance * covariance / scale, 0.0, 1.0) : 0.0;
  });
}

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
    for (Index i = 0; i < part.count; ++i)
      triangulate(model.triangulation, &cells[i * marks], model.embedding,
                  model.order[part.first + i]);
  });
}

/// Calls `visit(node, length)` for each link of a new object to the graph.
using Entrances = FunctionRef<void(Index row, FunctionRef<void(Index, double)> visit)>;

void place_by_landmarks(const Isomap& model, Entrances entrances, const OutputView& out) {
  const Index marks = std::ssize(model.landmarks), count = model.objects.count;
  parallel_blocks(out.rows(), 16, 100.0 * marks, [&](Range rows) {
    const Scratch<double> paths(marks);
    for (Index row = rows.first; row < rows.end(); ++row) {
      std::fill_n(paths.data(), marks, infinity);
      entrances(row, [&](Index node, double length) {
        for (Index mark = 0; mark < marks; ++mark) {
          paths[mark] = std::min(paths[mark],
                                 length + model.step * model.landmark_paths[mark * count + node]);
        }
      });
      triangulate(model.triangulation, paths.data(), out, row);
    }
  });
}

/// Searches for 64 new objects at once, taken so that they enter the graph close together.
void place_by_paths(const Isomap& model, const Neighbors& graph, Entrances entrances,
                    const OutputView& out) {
  const Index count = model.objects.count;
  RowVector entries = RowVector::Constant(out.rows(), -1);
  for (Index row = 0; row < out.rows(); ++row) {
    entrances(row,
              [&](Index node, double) { entries[row] = entries[row] < 0 ? node : entries[row]; });
  }
  const std::vector<Index> order = rising_order(entries);
  parallel_blocks(out.rows(), side, path_cycles(graph) / side, [&](Range batch) {
    const Index lanes = batch.count == 1 ? 1 : side;
    const Scratch<double> lengths(count * lanes), paths(count * simd::lanes<double>);
    std::fill_n(lengths.data(), count * lanes, infinity);
    Places sources;
    for (Index lane = 0; lane < batch.count; ++lane) {
      entrances(order[batch.first + lane], [&](Index node, double length) {
        lengths[node * lanes + lane] = length;
        sources.push_back(static_cast<std::int32_t>(node));
      });
    }
    lanes == 1 ? void(shortest_paths(graph, std::span(lengths.data(), count)))
               : shortest_paths(graph, sources, lengths.data());
    for_each_block({0, batch.count}, simd::lanes<double>, [&](Range group) {
      for (Index node = 0; node < count; ++node) {
        for (Index i = 0; i < group.count; ++i)
          paths[i * count + node] = lengths[node * lanes + group.first + i];
      }
      for (Index i = 0; i < group.count; ++i)
        triangulate(model.triangulation, &paths[i * count], out,
                    order[batch.first + group.first + i]);
    });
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
  if (model.landmarks.empty())
    require_memory(4.0 * count * count, "the geodesics", "set n_landmarks");

  Neighbors graph;
  {
    const NeighborSearch search(set.objects(), options.n_neighbors);
    graph = search.find(set, wish_for(model));
    const std::vector<Link> joins = joining_links(set, search, graph);
    model.pieces = std::ssize(joins) + 1;
    graph = undirected(joins.empty() ? graph : with_links(graph, joins));
  }
  model.order = local_order(graph, side);
  graph = renumbered(graph, model.order);
  Vector reach(count, infinity);
  reach[0] = 0;
  const double longest = 2 * reach[shortest_paths(graph, reach).back()],
               factor = unit_factor(longest);
  if (!(longest < 1e150))
    fail({"the arithmetic overflows: the geodesics are too long; rescale the data"});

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
  for (Index node = 0; node < count; ++node)
    model.degrees.push_back(static_cast<std::int32_t>(graph.starts[node + 1] - graph.starts[node]));
  model.links = std::move(graph.indices);
  model.lengths = std::move(graph.distances);
  model.objects = set.release(0);
  return model;
}

struct Isomap::Scorer {
  NeighborSearch search;
  Neighbors graph;
  Places nodes;  ///< Of each object.
};

const Isomap::Scorer& Isomap::scorer() const {
  return scorer_.get([&] {
    validate();
    Neighbors graph{{0}, links, lengths};
    for (const Index degree : degrees) graph.starts.push_back(graph.starts.back() + degree);
    return Scorer{NeighborSearch(objects, n_neighbors), std::move(graph), inverse_of(order)};
  });
}

Matrix Isomap::geodesics() const {
  require_memory(12.0 * objects.count * objects.count, "the matrix of geodesics",
                 "work with the embedding");
  const PairTiles<double> tiles = all_paths(scorer().graph, 1);
  Matrix result(objects.count, objects.count);
  tiles.for_each_tile(tiles.all_strips(), [&](Range rows, Range cols, const double* tile) {
    for (Index i = 0; i < rows.count; ++i) {
      const Index from = order[rows.first + i];
      for (Index j = 0; j < cols.count; ++j)
        result(from, order[cols.first + j]) = result(order[cols.first + j], from) =
            tile[i * side + j];
    }
  });
  return result;
}

void Isomap::transform(const DataView& data, const OutputView& out) const {
  const Scorer& own = scorer();
  check_output(out, data.rows(), n_components());
  const Neighbors found = own.search.find(data, wish_for(*this));
  const Neighbors nearest = radius >= 0 ? own.search.find(data, {1}) : Neighbors();
  const auto entrances = [&](Index row, FunctionRef<void(Index, double)> visit) {
    const Neighbors& list =
        radius >= 0 && found.starts[row + 1] == found.starts[row] ? nearest : found;
    for (Index i = list.starts[row]; i < list.starts[row + 1]; ++i)
      visit(own.nodes[list.indices[i]], list.distances[i]);
  };
  landmarks.empty() ? place_by_paths(*this, own.graph, entrances, out)
                    : place_by_landmarks(*this, entrances, out);
}

void Isomap::validate() const {
  objects.validate();
  objects.validate_use({});
  const Index count = objects.count;
  const auto are_nodes = [&](const Places& places) {
    return std::ranges::all_of(places, [&](Index place) { return place >= 0 && place < count; });
  };
  require_intact(embedding.rows() == count && n_components() > 0 &&
                     (radius >= 0 || (n_neighbors > 0 && n_neighbors < count)),
                 "map");
  require_intact(
      std::ssize(order) == count && std::ssize(degrees) == count && are_nodes(order) &&
          are_nodes(degrees) && are_nodes(links) &&
          std::accumulate(degrees.begin(), degrees.end(), Index{0}) == std::ssize(links) &&
          lengths.size() == links.size() && (as_eigen(lengths).array() >= 0).all(),
      "graph");
  require_intact(
      are_nodes(landmarks) && std::ssize(landmark_paths) == std::ssize(landmarks) * count,
      "landmarks");
  validate_triangulation(triangulation, n_components(),
                         landmarks.empty() ? count : std::ssize(landmarks));
}

}  // namespace covary
