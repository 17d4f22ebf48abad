#pragma once

#include <array>
#include <string_view>

#include "covary/distances.hpp"
#include "covary/pca.hpp"

namespace covary {

/// Places an object from its dissimilarities d to some anchors, as
/// unit * (weights (d / unit)^2 + offset), which is Gower's formula (1968).
struct Triangulation {
  Matrix weights;  ///< Axes x anchors.
  Vector offset;
  double unit = 1;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("weights", self.weights);
    visit("offset", self.offset);
    visit("unit", self.unit);
  }
};

struct ClassicalMdsOptions {
  Index n_components = 2;
  Metric metric = {};
  /// Add to every dissimilarity the least constant that makes them Euclidean (Cailliez 1983).
  bool add_constant = false;
  /// If positive, scale only this many objects, drawn at random, and place the rest among them (de
  /// Silva and Tenenbaum 2004). Euclidean rows need none, and ignore this.
  Index n_landmarks = 0;
  std::uint64_t seed = 0;
};

/// Axes come in order of falling eigenvalue, each with its largest coordinate positive. One whose
/// eigenvalue is not positive is all zeros.
struct ClassicalMds {
  static constexpr std::string_view kind = "classical_mds";

  Matrix embedding;
  Vector eigenvalues;  ///< The axes' sums of squares.
  double constant = 0;
  Objects objects;  ///< The landmarks, if there are any.
  std::vector<std::int32_t> landmarks;
  Triangulation triangulation;
  Pca pca;  ///< In its place, for Euclidean rows.

  Index n_features() const { return objects.space.cols; }
  Index n_components() const { return embedding.cols(); }
  /// Every eigenvalue of the objects, or of the landmarks, falling. Negative ones show that the
  /// dissimilarities are not Euclidean. O(n^3), and throws unless `objects.is_kept()`.
  Vector spectrum() const;
  /// The axes' share of the eigenvalues' sizes, and of the positive ones, as R's `cmdscale`. Needs
  /// `spectrum()` unless the rows are Euclidean.
  std::array<double, 2> goodness_of_fit() const;

  void transform(const DataView& data, const OutputView& out) const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("embedding", self.embedding);
    visit("eigenvalues", self.eigenvalues);
    visit("constant", self.constant);
    visit("objects", self.objects);
    visit("landmarks", self.landmarks);
    visit("triangulation", self.triangulation);
    visit("pca", self.pca);
  }

 private:
  friend ClassicalMds fit_classical_mds(const DataView&, const ClassicalMdsOptions&);
  void place(double* dissimilarities, const OutputView& out, Index row) const;

  struct Scorer;
  detail::Lazy<Scorer> scorer_;
};

/// The points whose inner products best match those that the dissimilarities imply (Torgerson
/// 1952). Euclidean rows cost what `fit_pca` does. Otherwise 4 n^2 bytes, and O(n^2) a Lanczos
/// pass.
ClassicalMds fit_classical_mds(const DataView& data, const ClassicalMdsOptions& options = {});

}  // namespace covary
