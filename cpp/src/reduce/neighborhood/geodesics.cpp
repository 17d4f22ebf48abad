#include "reduce/neighborhood/geodesics.hpp"

#include <cmath>

#include "base/scratch.hpp"

namespace covary {
namespace {

constexpr Index side = PairTiles<double>::side;
static_assert(side == path_lanes);

}  // namespace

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

}  // namespace covary
