#pragma once

#include "covary/classical_mds.hpp"

namespace covary {

struct IsomapOptions {
  Index n_components = 2;
  Index n_neighbors = 5;
  double radius = -1;  ///< If not negative, neighbours are all objects within this.
  Metric metric = {};
  /// If positive, find the paths from only this many objects, drawn at random.
  Index n_landmarks = 0;
  std::uint64_t seed = 0;
};

/// Axes come in order of falling eigenvalue, each with its largest coordinate positive.
struct Isomap {
  static constexpr std::string_view kind = "isomap";

  Matrix embedding;
  Vector eigenvalues;  ///< The axes' sums of squares.
  /// One less the squared correlation of the geodesics with the distances in the first 1, 2 and
  /// more axes; with landmarks, among those.
  Vector residual_variance;
  double reconstruction_error = 0;  ///< The norm of the inner products left out, over the objects.
  Index pieces = 1;                 ///< Of the graph, before the shortest links joined them.
  Index n_neighbors = 0;
  double radius = -1;
  Objects objects;
  Triangulation triangulation;
  /// The graph, with each link from both ends. Its node i is object `order[i]`.
  std::vector<std::int32_t> order;
  std::vector<std::int32_t> degrees;
  std::vector<std::int32_t> links;
  Vector lengths;
  std::vector<std::int32_t> landmarks;
  /// Landmarks x nodes: the geodesics, in whole `step`s, which are under 2e-9 of the longest.
  std::vector<std::int32_t> landmark_paths;
  double step = 0;

  Index n_features() const { return objects.space.cols; }
  Index n_components() const { return embedding.cols(); }
  /// Objects x objects, computed afresh.
  Matrix geodesics() const;

  /// A new object's paths lead through its neighbours, or its nearest if none is within the radius.
  void transform(const DataView& data, const OutputView& out) const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("embedding", self.embedding);
    visit("eigenvalues", self.eigenvalues);
    visit("residual_variance", self.residual_variance);
    visit("reconstruction_error", self.reconstruction_error);
    visit("pieces", self.pieces);
    visit("n_neighbors", self.n_neighbors);
    visit("radius", self.radius);
    visit("objects", self.objects);
    visit("triangulation", self.triangulation);
    visit("order", self.order);
    visit("degrees", self.degrees);
    visit("links", self.links);
    visit("lengths", self.lengths);
    visit("landmarks", self.landmarks);
    visit("landmark_paths", self.landmark_paths);
    visit("step", self.step);
  }

 private:
  struct Scorer;
  const Scorer& scorer() const;

  detail::Lazy<Scorer> scorer_;
};

/// Classical scaling of the shortest paths through the graph of neighbours (Tenenbaum, de Silva and
/// Langford 2000). O(n^2 k) time and 4 n^2 bytes; with m landmarks, O(m n log n) and 4 m n.
Isomap fit_isomap(const DataView& data, const IsomapOptions& options = {});

}  // namespace covary
