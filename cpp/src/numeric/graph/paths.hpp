// Exact shortest paths in a connected, undirected graph.
#pragma once

#include "numeric/graph/graph.hpp"

namespace covary {

/// Dijkstra's method. `lengths` holds a start at each source, and infinity elsewhere; it ends as
/// the shortest lengths. Returns the farthest node. `order`, if given, gets them all from nearest
/// to farthest.
Index shortest_paths(const Neighbors& graph, std::span<double> lengths,
                     std::int32_t* order = nullptr);

inline constexpr Index path_lanes = 64;

/// The same for 64 searches at once, with a row of `lengths` for each node, and `sources` listing
/// the nodes that have a start in any. One search from them all gives an order, and sweeps in it
/// relax every search in a SIMD lane until nothing changes: a few times, if the sources are close
/// together.
void shortest_paths(const Neighbors& graph, const Places& sources, double* lengths);

}  // namespace covary
