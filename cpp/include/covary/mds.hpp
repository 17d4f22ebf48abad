#pragma once

#include <optional>
#include <string_view>

#include "covary/distances.hpp"
#include "covary/lazy.hpp"
#include "covary/runtime.hpp"

namespace covary {

struct MdsOptions {
  Index n_components = 2;
  Metric metric = {};  ///< Precomputed dissimilarities may have NaN for a missing pair.
  /// Fit only the order of the dissimilarities (Kruskal 1964).
  bool ordinal = false;
  /// If ordinal: equal dissimilarities must get equal disparities. Otherwise they may differ.
  bool secondary_ties = false;
  /// Square, or the upper triangle as one row; borrowed for the call.
  std::optional<DataView> pair_weights = {};
  bool sammon = false;  ///< Divide each pair's weight by its dissimilarity.
  /// The first start is `start` if given, else random if `random_start`, else classical scaling.
  Matrix start = {};
  bool random_start = false;
  Index n_init = 1;  ///< The others are random, and the least stress wins.
  Index max_iter = 300;
  /// Stops when two steps in a row each cut the squared stress by less than this share.
  double eps = 1e-6;
  std::uint64_t seed = 0;
};

/// The map is centred and on its principal axes, each with its largest coordinate positive. An
/// ordinal map is scaled so that its distances have the squares that the dissimilarities have.
struct Mds {
  static constexpr std::string_view kind = "mds";

  Matrix embedding;
  /// sqrt(sum w (d - dhat)^2 / sum w d^2), for the distances d and their best-fitting disparities.
  double kruskal_stress = 0;
  /// sum w (d - dhat)^2, where dhat are the dissimilarities themselves unless `ordinal`.
  double raw_stress = 0;
  Vector point_stress;    ///< Each object's share of the squared stress.
  Vector stress_history;  ///< After each step, normalised; it never rises.
  Convergence convergence;
  bool ordinal = false;
  bool secondary_ties = false;
  double sammon_floor = 0;  ///< If positive, weights are divided by a dissimilarity or this.
  bool has_pair_weights = false;
  Matrix pair_weights;  ///< Their upper triangle, for up to 3,000 objects.
  Vector knots;         ///< If ordinal, dissimilarities and
  Vector levels;        ///< their disparities, between which `transform` interpolates.
  Objects objects;

  Index n_features() const { return objects.space.cols; }
  Index n_components() const { return embedding.cols(); }
  /// Objects x objects; NaN for a pair of no weight. Throws if the model did not keep what it
  /// needs.
  Matrix disparities() const;

  /// Moves each new object alone to its least stress among the fixed training objects. One at
  /// dissimilarity 0 from a training object takes its place.
  void transform(const DataView& data, const OutputView& out) const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("embedding", self.embedding);
    visit("kruskal_stress", self.kruskal_stress);
    visit("raw_stress", self.raw_stress);
    visit("point_stress", self.point_stress);
    visit("stress_history", self.stress_history);
    visit("convergence", self.convergence);
    visit("ordinal", self.ordinal);
    visit("secondary_ties", self.secondary_ties);
    visit("sammon_floor", self.sammon_floor);
    visit("has_pair_weights", self.has_pair_weights);
    visit("pair_weights", self.pair_weights);
    visit("knots", self.knots);
    visit("levels", self.levels);
    visit("objects", self.objects);
  }

 private:
  struct Scorer;
  detail::Lazy<Scorer> scorer_;
};

/// Minimises the stress by SMACOF's Guttman step (de Leeuw 1977), accelerated by L-BFGS. O(n^2) a
/// step, in 2 n^2 bytes; twice that with weights, and 10 n^2 if ordinal.
Mds fit_mds(const DataView& data, const MdsOptions& options = {});

struct StressCurve {
  Vector stress;  ///< Kruskal's, in 1, 2 and more dimensions; it never rises.
  std::vector<Matrix> embeddings;
  bool converged = true;
};

/// Fits 1 to `options.n_components` dimensions, each started from the one before.
StressCurve stress_curve(const DataView& data, const MdsOptions& options);

struct Procrustes {
  Matrix aligned;  ///< scale * source * rotation + translation
  Matrix rotation;
  double scale = 1;
  Vector translation;
  double disparity = 0;  ///< The squares that are left, as a share of the centred target's.
};

/// Moves `source` as near to `target` as it can. The one with fewer columns gets columns of zeros.
Procrustes procrustes(const DataView& target, const DataView& source, bool scales = true,
                      bool reflects = true);

}  // namespace covary
