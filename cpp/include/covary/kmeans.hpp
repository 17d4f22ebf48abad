#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "covary/lazy.hpp"
#include "covary/matrix.hpp"
#include "covary/runtime.hpp"

namespace covary {

enum class KMeansSeeding {
  greedy_plus_plus,  ///< Arthur and Vassilvitskii 2007, keeping the best of several draws a step.
  random,            ///< Distinct rows, drawn by weight.
};

struct KMeansOptions {
  Index n_clusters = 8;
  KMeansSeeding seeding = KMeansSeeding::greedy_plus_plus;
  std::vector<Matrix> starts = {};  ///< If any, centres to start from, in place of seeding.
  Index n_init = 1;                 ///< Independent seedings; the lowest inertia wins.
  Index max_iter = 300;
  /// Stops when no row changes cluster, or sum |centre shift|^2 <= tol * mean column variance.
  double tol = 1e-4;
  std::uint64_t seed = 0;
};

/// Clusters keep the order of their starting centres. A tie goes to the lower cluster.
struct KMeans {
  static constexpr std::string_view kind = "kmeans";

  Matrix centers;                    ///< Clusters x columns.
  std::vector<std::int32_t> labels;  ///< Of the training rows, or of the latest chunk.
  Vector cluster_weights;            ///< The size of each cluster, by weight.
  Vector within_ss;                  ///< Each cluster's weighted squared distances to its centre.
  double total_ss = 0;               ///< The same for all rows, to their mean.
  /// Below `n_clusters()` only if there are fewer distinct rows. Copies of a row are then shared
  /// out among coinciding centres, so that no cluster is empty.
  Index distinct_centers = 0;
  Convergence convergence;

  Index n_features() const { return centers.cols(); }
  Index n_clusters() const { return centers.rows(); }
  double inertia() const;
  double between_ss() const;

  void predict(const DataView& data, std::span<std::int32_t> out) const;
  /// Rows x clusters Euclidean distances.
  void transform(const DataView& data, const OutputView& distances) const;
  /// The weighted squared distances of `data` to the nearest centres.
  double inertia_of(const DataView& data, Weights weights = {}) const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("centers", self.centers);
    visit("labels", self.labels);
    visit("cluster_weights", self.cluster_weights);
    visit("within_ss", self.within_ss);
    visit("total_ss", self.total_ss);
    visit("distinct_centers", self.distinct_centers);
    visit("convergence", self.convergence);
  }

 private:
  struct Scorer;
  const Scorer& scorer() const;
  detail::Lazy<Scorer> scorer_;
};

/// Minimises the weighted squared distances to the nearest centre by Lloyd's iteration. Bounds skip
/// the rows that cannot change cluster, without changing the result. O(n p k) an iteration at most.
KMeans fit_kmeans(const DataView& data, const KMeansOptions& options = {}, Weights weights = {});

/// Continues `earlier` (a default `KMeans` at first) with Lloyd's iteration on `chunk`. Earlier
/// rows stay in their clusters, and count in the centres and the sums of squares.
KMeans partial_fit_kmeans(const KMeans& earlier, const DataView& chunk,
                          const KMeansOptions& options = {}, Weights weights = {});

}  // namespace covary
