#include <array>
#include <numeric>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "reduce/neighborhood/geodesics.hpp"
#include "reduce/scaling/classical.hpp"

namespace covary {
namespace {

constexpr Index side = PairTiles<double>::side;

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
  const Scratch<Index> entries(out.rows()), order(out.rows());
  std::fill_n(entries.data(), out.rows(), -1);
  for (Index row = 0; row < out.rows(); ++row) {
    entrances(row,
              [&](Index node, double) { entries[row] = entries[row] < 0 ? node : entries[row]; });
  }
  std::iota(order.data(), order.data() + out.rows(), 0);
  std::ranges::sort(order.data(), order.data() + out.rows(), {},
                    [&](Index row) { return std::pair(entries[row], row); });
  parallel_blocks(out.rows(), side, path_cycles(graph) / side, [&](Range batch) {
    const Index lanes = batch.count == 1 ? 1 : side;
    const Scratch<double> lengths(count * lanes), paths(count * simd::lanes<double>);
    std::fill_n(lengths.data(), count * lanes, infinity);
    Reused<Places> sources(0);
    sources->clear();
    for (Index lane = 0; lane < batch.count; ++lane) {
      entrances(order[batch.first + lane], [&](Index node, double length) {
        lengths[node * lanes + lane] = length;
        sources->push_back(static_cast<std::int32_t>(node));
      });
    }
    lanes == 1 ? void(shortest_paths(graph, std::span(lengths.data(), count)))
               : shortest_paths(graph, *sources, lengths.data());
    for_each_block({0, batch.count}, simd::lanes<double>, [&](Range group) {
      for (Index node = 0; node < count; ++node) {
        for (Index i = 0; i < group.count; ++i) {
          paths[i * count + node] = lengths[node * lanes + group.first + i];
        }
      }
      for (Index i = 0; i < group.count; ++i) {
        triangulate(model.triangulation, &paths[i * count], out,
                    order[batch.first + group.first + i]);
      }
    });
  });
}

}  // namespace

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
      for (Index j = 0; j < cols.count; ++j) {
        result(from, order[cols.first + j]) = result(order[cols.first + j], from) =
            tile[i * side + j];
      }
    }
  });
  return result;
}

void Isomap::transform(const DataView& data, const OutputView& out) const {
  const Scorer& own = scorer();
  check_output(out, data.rows(), n_components());
  const Wish wish = wish_for(*this);
  Reused<std::array<Neighbors, 2>> lists(20.0 * data.rows() * wish.count);
  Neighbors &found = (*lists)[0], &nearest = (*lists)[1];
  own.search.find(data, wish, found);
  if (radius >= 0) own.search.find(data, {1}, nearest);
  const auto entrances = [&](Index row, FunctionRef<void(Index, double)> visit) {
    const Neighbors& list =
        radius >= 0 && found.starts[row + 1] == found.starts[row] ? nearest : found;
    for (Index i = list.starts[row]; i < list.starts[row + 1]; ++i) {
      visit(own.nodes[list.indices[i]], list.distances[i]);
    }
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
