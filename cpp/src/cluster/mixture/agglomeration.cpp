#include <numeric>

#include "cluster/mixture/starts.hpp"

namespace covary {

Agglomeration::Agglomeration(const MixtureProblem& problem, Gaussians groups)
    : groups_(std::move(groups)),
      live_(groups_.count()),
      costs_(groups_.count()),
      losses_(groups_.count(), groups_.count()) {
  Gaussians pooled{RowVector::Ones(1), problem.means, groups_.pooled()};
  pooled.variances(0) += 1e-6 * pooled.variances(0) + 1e-12 * problem.variances;
  prior_ = std::move(pooled.covariances);
  std::iota(live_.begin(), live_.end(), 0);
  for (const Index k : live_) costs_[k] = cost(groups_, k);
  const double cycles = losses_.size() * (500 + prior_.size() * (8 + prior_.rows() / 8.0));
  parallel_for(groups_.count(), cycles, [&](Index second) {
    for (Index first = 0; first < second; ++first) price(first, second);
  });
}

double Agglomeration::cost(const Gaussians& groups, Index k) const {
  const double size = groups.weights[k], borrowed = groups.side() + 1;
  const auto root =
      inverse_root((size * groups.covariance(k) + borrowed * prior_) / (size + borrowed));
  return root ? (size + borrowed) * log_determinant(*root) : 1e300;
}

void Agglomeration::price(Index first, Index second) {
  Gaussians pair = groups_.chosen({first, second});
  pair.absorb(0, 1);
  losses_(first, second) = losses_(second, first) = cost(pair, 0) - costs_[first] - costs_[second];
}

Gaussians Agglomeration::reduce_to(Index count) {
  while (std::ssize(live_) > count) {
    Index kept = live_[0], gone = live_[1];
    for (const Index second : live_) {
      for (const Index first : live_) {
        if (first < second && losses_(first, second) < losses_(kept, gone))
          kept = first, gone = second;
      }
    }
    groups_.absorb(kept, gone);
    std::erase(live_, gone);
    costs_[kept] = cost(groups_, kept);
    for (const Index other : live_) {
      if (other != kept) price(kept, other);
    }
    check_cancelled();
  }
  return groups_.chosen(live_);
}

}  // namespace covary
