#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "covary/distances.hpp"
#include "covary/lazy.hpp"
#include "covary/runtime.hpp"

namespace covary {

enum class MedoidMethod {
  faster_pam,  ///< Swaps as soon as a swap helps (Schubert and Rousseeuw 2021).
  pam,         ///< Always makes the best of all swaps (Kaufman and Rousseeuw 1990).
  clara,       ///< FasterPAM on five samples, each judged on all the objects.
};

enum class MedoidSeeding {
  automatic,  ///< `build` for `pam`, and otherwise `plus_plus`.
  plus_plus,  ///< Drawn by dissimilarity to the medoids so far.
  random,
  build,  ///< Each the best addition to those before. Further starts are `plus_plus`.
};

struct KMedoidsOptions {
  Index n_clusters = 8;
  Metric metric = {};
  MedoidMethod method = MedoidMethod::faster_pam;
  MedoidSeeding seeding = MedoidSeeding::automatic;
  std::vector<std::int32_t> start = {};  ///< If any, the medoids of the first start.
  Index n_init = 1;                      ///< Independent starts; the lowest inertia wins.
  Index max_iter = 300;                  ///< Passes over the objects; for `pam`, swaps.
  Index sample_size = 0;                 ///< For `clara`; 0 is 2000 + 20 `n_clusters`.
  std::uint64_t seed = 0;
};

/// Clusters are in the order of their medoids. A tie goes to the lower cluster, except that in
/// `labels` a medoid is always in its own.
struct KMedoids {
  static constexpr std::string_view kind = "kmedoids";

  std::vector<std::int32_t> medoids;  ///< Rows of the training data.
  Matrix centers;                     ///< Those rows, with 1e300 for NaN. Empty if precomputed.
  Objects objects;                    ///< The same, prepared for the metric.
  std::vector<std::int32_t> labels;
  Vector cluster_weights;
  Vector within;  ///< Each cluster's weighted dissimilarities to its medoid.
  Index distinct_medoids = 0;
  Convergence convergence;

  Index n_features() const { return objects.space.cols; }
  Index n_clusters() const { return std::ssize(medoids); }
  double inertia() const;

  void predict(const DataView& data, std::span<std::int32_t> out) const;
  /// Rows x clusters dissimilarities.
  void transform(const DataView& data, const OutputView& out) const;
  double inertia_of(const DataView& data, Weights weights = {}) const;
  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("medoids", self.medoids);
    visit("centers", self.centers);
    visit("objects", self.objects);
    visit("labels", self.labels);
    visit("cluster_weights", self.cluster_weights);
    visit("within", self.within);
    visit("distinct_medoids", self.distinct_medoids);
    visit("convergence", self.convergence);
  }

 private:
  struct Scorer;
  const Scorer& scorer() const;
  detail::Lazy<Scorer> scorer_;
};

/// Picks the objects that minimise the weighted dissimilarity to the nearest one, swapping until no
/// single swap helps. O(n^2) a pass, for up to 100,000 objects; `clara` is O(n k) for any number.
KMedoids fit_kmedoids(const DataView& data, const KMedoidsOptions& options = {},
                      Weights weights = {});

}  // namespace covary
