// The shortest paths between all the nodes of Isomap's graph.
#pragma once

#include "covary/isomap.hpp"
#include "numeric/distance/pair_tiles.hpp"
#include "numeric/graph/paths.hpp"

namespace covary {

inline Wish wish_for(const Isomap& model) {
  return model.radius >= 0 ? Wish{model.objects.count, model.radius} : Wish{model.n_neighbors};
}

/// Of one search, from one source or from a batch.
double path_cycles(const Neighbors& graph);

/// The lengths times `factor`.
PairTiles<double> all_paths(const Neighbors& graph, double factor);

/// For the first 1, 2 and more rows of `coordinates`: one less the squared correlation of their
/// distances with the geodesics.
RowVector residual_variances(const PairTiles<double>& tiles, const RowMatrix& coordinates);

}  // namespace covary
