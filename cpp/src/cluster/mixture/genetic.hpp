#pragma once

#include "cluster/mixture/climb.hpp"

namespace covary {

/// Evolves a population of partitions, of which `first` is one, and returns the best. Each is kept
/// as its groups' moments, and is a local optimum of CEM.
Climb evolve(const MixtureProblem& problem, Climb first, const MixtureOptions& options);

}  // namespace covary
