#pragma once

#include "classify/tree/sample.hpp"
#include "covary/tree.hpp"

namespace covary {

/// The whole tree, within the limits of size. Its `probabilities` are the class weights.
Tree grow_tree(const TreeSample& sample, const TreeOptions& options);

}  // namespace covary
