#pragma once

#include "base/random.hpp"
#include "tour/index.hpp"

namespace covary {

struct Ascent {
  std::vector<RowMatrix> bases;  ///< From the start to the top, a little way apart.
  double value = 0;
  Convergence convergence = {};

  const RowMatrix& top() const { return bases.back(); }
};

/// The distinct local maxima, best first.
std::vector<Ascent> find_maxima(const Cloud& cloud, const PursuitOptions& options,
                                const CustomIndex& custom);

}  // namespace covary
