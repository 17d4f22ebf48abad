#pragma once

#include "numeric/graph/graph.hpp"

namespace covary {

/// The minimum spanning tree of rows with few columns, by Boruvka's method in a k-d tree.
std::vector<Link> kd_boruvka(const Objects& objects);

}  // namespace covary
