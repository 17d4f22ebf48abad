#pragma once

#include <span>
#include <string>
#include <string_view>

#include "covary/lazy.hpp"
#include "covary/matrix.hpp"
#include "covary/moments.hpp"

namespace covary {

struct PcaOptions {
  /// At most one of the next three chooses the components; with none, all are kept.
  Index n_components = -1;
  double variance_fraction = 0;  ///< Keep the fewest that explain more than this, in (0, 1).
  bool minka = false;            ///< Keep the count of highest evidence (Minka 2000).
  bool scale = false;            ///< Divide each column by its standard deviation, over n - 1.
  bool whiten = false;           ///< Give the scores unit variance.
};

/// Components come in order of falling variance, each with its largest entry positive.
struct Pca {
  static constexpr std::string_view kind = "pca";

  Vector mean;
  Vector scale;       ///< What each column is divided by: 1 if unscaled or constant.
  Matrix components;  ///< Components x columns, orthonormal.
  Vector explained_variance;
  double total_variance = 0;
  double noise_variance = 0;  ///< The mean variance of all the directions left out.
  double n_samples = 0;       ///< 0 if fitted from a covariance matrix of unknown sample size.
  Index rank = 0;             ///< The leading components that are more than rounding error.
  bool whiten = false;
  Moments moments;  ///< What `partial_fit_pca` continues from; see there.
  /// If not empty, why the chunks so far do not determine a model.
  std::string unready = "it has seen no rows";

  Index n_features() const { return std::ssize(mean); }
  Index n_components() const { return components.rows(); }
  Vector explained_variance_ratio() const;
  Vector singular_values() const;
  /// Columns x components: the covariance of each (scaled) column with each unit-variance score.
  Matrix loadings() const;
  /// Columns x components: each column's share of a component. Shares sum to 1.
  Matrix contributions() const;
  /// Of the probabilistic model (Tipping and Bishop 1999), in the data's units.
  Matrix covariance() const;
  Matrix precision() const;

  /// Whitened scores past `rank` are 0.
  void transform(const DataView& data, const OutputView& scores) const;
  void inverse_transform(const DataView& scores, const OutputView& data) const;
  /// Each row's squared Mahalanobis distance from the mean, within the components.
  void hotelling_t2(const DataView& data, std::span<double> out) const;
  /// Each (scaled) row's squared distance from the components' subspace.
  void residual_q(const DataView& data, std::span<double> out) const;
  /// Each row's log density under the normal model with `covariance()`.
  void log_likelihood(const DataView& data, std::span<double> out) const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("mean", self.mean);
    visit("scale", self.scale);
    visit("components", self.components);
    visit("explained_variance", self.explained_variance);
    visit("total_variance", self.total_variance);
    visit("noise_variance", self.noise_variance);
    visit("n_samples", self.n_samples);
    visit("rank", self.rank);
    visit("whiten", self.whiten);
    visit("moments", self.moments);
    visit("unready", self.unready);
  }

 private:
  struct Forward;
  struct Backward;
  struct Distances;
  const Distances& distances() const;
  void sum_distances(const DataView& data, double constant, double t2_weight, double q_weight,
                     std::span<double> out) const;
  detail::Lazy<Forward> forward_;
  detail::Lazy<Backward> backward_;
  detail::Lazy<Distances> distances_;
};

/// The orthogonal directions of most variance, as accurately as an SVD of the centred rows finds
/// them. O(n p min(n, p)), or O(n p) a pass for a few components of a large matrix.
Pca fit_pca(const DataView& data, const PcaOptions& options = {}, Weights weights = {});

/// The model of all the rows behind `earlier` (a default `Pca` at first) and `chunk`, equal to one
/// fit of them all. `earlier` may come from `fit_pca` if that kept all components, or saw at most
/// 1,024 columns and no fewer rows than columns; otherwise it lacks the moments, and this throws.
Pca partial_fit_pca(const Pca& earlier, const DataView& chunk, const PcaOptions& options = {},
                    Weights weights = {});

/// From a covariance or correlation matrix. `mean` defaults to zeros; `n_samples` 0 is unknown.
Pca fit_pca_from_covariance(const DataView& covariance, const PcaOptions& options = {},
                            std::span<const double> mean = {}, double n_samples = 0);

}  // namespace covary
