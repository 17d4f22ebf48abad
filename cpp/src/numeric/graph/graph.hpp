// Graphs of neighbours. An undirected one is `Neighbors` with each link listed from both ends.
#pragma once

#include "numeric/distance/neighbors.hpp"

namespace covary {

struct Link {
  std::int32_t from;
  std::int32_t to;
  double length;
};

/// Sets of objects that merge.
class DisjointSets {
 public:
  explicit DisjointSets(Index count);

  Index pieces() const { return pieces_; }
  /// The earliest object of the set.
  std::int32_t find(Index object);
  /// Returns whether they were apart.
  bool join(Index first, Index second);

 private:
  Places parents_;
  Index pieces_;
};

/// The shortest links that make the graph of `neighbors` connected, one fewer than its pieces.
std::vector<Link> joining_links(const TrainingSet& set, const NeighborSearch& search,
                                const Neighbors& neighbors);

/// `links` from both ends, added to the lists.
Neighbors with_links(const Neighbors& neighbors, const std::vector<Link>& links);
/// For each object, those that list it, with its place in their lists as the distance.
Neighbors transposed_places(const Neighbors& neighbors);
/// Each link once from either end, sorted by index.
Neighbors undirected(const Neighbors& neighbors);

/// An order of the nodes in which each run of `run`, from the start, lies close together.
Places local_order(const Neighbors& graph, Index run);
/// Node i of the result is node order[i].
Neighbors renumbered(const Neighbors& graph, const Places& order);
Places inverse_of(const Places& order);

}  // namespace covary
