// The rising sequence that is nearest to a given one, in weighted squares.
#pragma once

#include <vector>

#include "base/parallel.hpp"

namespace covary {

/// A run of entries that share their mean.
struct Pool {
  Index end;
  double sum;
  double weight;

  double mean() const { return sum / weight; }
};

/// Appends a pool, and merges it with those before it that it falls below (Ayer and others 1955).
inline void push_pool(std::vector<Pool>& pools, Pool pool) {
  for (; !pools.empty() && pools.back().sum * pool.weight >= pool.sum * pools.back().weight;
       pools.pop_back()) {
    pool.sum += pools.back().sum;
    pool.weight += pools.back().weight;
  }
  pools.push_back(pool);
}

/// Appends the entries `range` of `values`. `weights` are positive, or null for ones.
void push_values(std::vector<Pool>& pools, const double* values, const double* weights,
                 Range range);

}  // namespace covary
