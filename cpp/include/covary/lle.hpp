#pragma once

#include <string_view>

#include "covary/distances.hpp"
#include "covary/lazy.hpp"
#include "covary/runtime.hpp"

namespace covary {

struct LleOptions {
  Index n_components = 2;
  Index n_neighbors = 0;  ///< 0 is 8 more than `n_components`, or all if there are fewer.
  double reg = 1e-3;      ///< Times its trace, is added to each neighbourhood's Gram matrix.
  bool modified = false;  ///< Several sets of weights for each object (Zhang and Wang 2006).
  Metric metric = {};
};

/// Over the distinct objects, the axes are centred and orthonormal. They come in order of rising
/// error, each with its largest coordinate positive.
struct Lle {
  static constexpr std::string_view kind = "lle";

  Matrix embedding;
  Vector errors;     ///< Each axis's squares that the neighbours' weights leave unexplained.
  Index pieces = 1;  ///< Of the graph, before the shortest links joined them.
  Index n_neighbors = 0;
  double reg = 0;
  Convergence convergence;
  Objects objects;                     ///< The distinct ones.
  std::vector<std::int32_t> distinct;  ///< Their rows.

  Index n_features() const { return objects.space.cols; }
  Index n_components() const { return embedding.cols(); }

  /// The weights that rebuild a new object from its neighbours, applied to their places.
  void transform(const DataView& data, const OutputView& out) const;

  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("embedding", self.embedding);
    visit("errors", self.errors);
    visit("pieces", self.pieces);
    visit("n_neighbors", self.n_neighbors);
    visit("reg", self.reg);
    visit("convergence", self.convergence);
    visit("objects", self.objects);
    visit("distinct", self.distinct);
  }

 private:
  struct Scorer;
  detail::Lazy<Scorer> scorer_;
};

/// The map in which the weights that rebuild each object from its neighbours still do (Roweis and
/// Saul 2000). Copies of an object count once. Sparse throughout: about O(n^1.5) on a sheet.
Lle fit_lle(const DataView& data, const LleOptions& options = {});

}  // namespace covary
