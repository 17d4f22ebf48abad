// Projection pursuit: the views of the sphered rows in which an index finds the most structure.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "covary/labels.hpp"
#include "covary/lazy.hpp"
#include "covary/matrix.hpp"
#include "covary/runtime.hpp"

namespace covary {

/// Of the projected rows, which have mean 0 and unit covariance. Is called on the caller's thread.
using CustomIndex = std::function<double(MatrixView<const double>)>;

struct PursuitOptions {
  /// "holes" or "central_mass" (Cook, Buja and Cabrera 1993), "posse" (1995), "hermite" (Hall
  /// 1989), "friedman_tukey" (1974), "kurtosis" (Mardia 1970), "custom"; or with labels "lda" (Lee
  /// and others 2005) or "pda" (Lee and Cook 2010).
  std::string index = "holes";
  Index n_components = 2;  ///< 1 or 2.
  Index n_views = 5;       ///< The most local maxima to keep.
  Index n_init = 32;
  Index max_iter = 200;  ///< Gradient steps from each start; a random search has ten for each.
  Index degree = 6;      ///< For "hermite", up to 12.
  double penalty = 0.1;  ///< For "pda": how far its covariance moves toward the identity.
  Index max_samples = 10'000;  ///< Of more rows, it searches a sample.
  std::uint64_t seed = 0;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("index", self.index);
    visit("n_components", self.n_components);
    visit("n_init", self.n_init);
    visit("max_iter", self.max_iter);
    visit("degree", self.degree);
    visit("penalty", self.penalty);
  }
};

/// The best values that the same search finds in normal rows.
struct NoiseReference {
  Vector values;
  /// For each view, the chance that noise gives as much, by a Gumbel law fitted to those.
  Vector p_values;
};

/// Views come best first. The axes of a view have unit variance and are uncorrelated. Unless the
/// index depends on that, the first carries the more variance of the standardised columns, and
/// each has its largest standardised coefficient positive.
struct ProjectionPursuit {
  static constexpr std::string_view kind = "projection_pursuit";

  PursuitOptions options;
  Vector mean;
  Matrix directions;  ///< A row of coefficients for each axis of each view.
  Matrix patterns;    ///< Likewise, each column's covariance with the axis.
  Vector deviations;
  Vector values;
  Matrix trace;         ///< As `directions`, for the views on the way up to the best.
  Vector class_sizes;   ///< The observations searched; one entry if there were no labels.
  Index dimension = 0;  ///< That was searched.
  Convergence convergence;

  Index n_features() const { return std::ssize(mean); }
  Index n_components() const { return options.n_components; }

  /// On the best view.
  void transform(const DataView& data, const OutputView& out) const;
  void project(Index view, const DataView& data, const OutputView& out) const;
  /// The rows, made normal within a view and left as they are across it (Friedman 1987), so that
  /// another search finds something else. It goes by ranks, and so needs the rows together.
  void remove_structure(Index view, const DataView& data, const OutputView& out) const;
  /// Costs `count` searches.
  NoiseReference noise_reference(Index count = 20, std::uint64_t seed = 0,
                                 const CustomIndex& custom = {}) const;
  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("options", self.options);
    visit("mean", self.mean);
    visit("directions", self.directions);
    visit("patterns", self.patterns);
    visit("deviations", self.deviations);
    visit("values", self.values);
    visit("trace", self.trace);
    visit("class_sizes", self.class_sizes);
    visit("dimension", self.dimension);
    visit("convergence", self.convergence);
  }

 private:
  struct Scorer;
  detail::Lazy<Scorer> scorer_;
};

/// Climbs from many starts: by L-BFGS where the index is smooth, and else by Posse's random search.
/// O(n p) a step.
ProjectionPursuit fit_projection_pursuit(const DataView& data, const PursuitOptions& options = {},
                                         Weights weights = {}, const LabelView& labels = {},
                                         const CustomIndex& custom = {});

}  // namespace covary
