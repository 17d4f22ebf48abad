// The orders in which to merge. Each gives the tree that always merging the nearest pair would.
#pragma once

#include "cluster/hierarchy/clusters.hpp"
#include "numeric/graph/graph.hpp"

namespace covary {

// A link joins an object of each cluster. The first two need a linkage under which a union is
// never nearer to a third cluster than both its parts were; their links are yet to be sorted.

/// Follows nearest neighbours until two are each other's (Murtagh 1983).
std::vector<Link> merge_along_chains(DistanceRows& clusters, Index count);
/// Merges such pairs wherever they are, and seeks neighbours in batches (Bruynooghe 1977).
std::vector<Link> merge_in_rounds(Clusters& clusters, Index count);
/// For any linkage. A cluster seeks a new neighbour only once its old key is the least of all
/// (Muellner 2011).
std::vector<Link> merge_in_order(Clusters& clusters, Index count);

}  // namespace covary
