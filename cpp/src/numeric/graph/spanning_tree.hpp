#pragma once

#include "numeric/graph/graph.hpp"

namespace covary {

/// The links of least total length that connect all the objects, in no order. Memory is linear.
std::vector<Link> spanning_tree(const TrainingSet& set);
/// The same for a table of given dissimilarities.
std::vector<Link> spanning_tree(const Table& table);

}  // namespace covary
