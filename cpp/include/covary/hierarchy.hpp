// Agglomerative clustering. A tree is SciPy's linkage matrix: row i holds the two clusters that
// merge, their distance, and the size of the union. Objects are clusters 0 to n - 1, and row i
// makes cluster n + i.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "covary/distances.hpp"

namespace covary {

enum class Linkage { single, complete, average, weighted, ward, centroid, median };

/// Merges the two nearest clusters until one is left. O(n^2 p) time, and far less for rows of few
/// columns under single, Ward, centroid and median linkage. Those four need O(n p) memory for rows;
/// the others O(n^2). Ward, centroid and median linkage take the distances to be Euclidean.
Matrix linkage(const DataView& data, Linkage method, const Metric& metric = {});

/// The clusters after the first n - `n_clusters` merges, numbered in order of first appearance.
std::vector<std::int32_t> cut_tree(const Matrix& tree, Index n_clusters);
/// The largest clusters within which no merge is above `height`.
std::vector<std::int32_t> cut_tree_at(const Matrix& tree, double height);

/// The objects from left to right in a dendrogram.
std::vector<std::int32_t> leaf_order(const Matrix& tree);

/// Pearson's correlation, over all pairs, of the distance and the height at which the pair first
/// shares a cluster (Sokal and Rohlf 1962). O(n^2 p) time, with no n x n matrix.
double cophenetic_correlation(const Matrix& tree, const DataView& data, const Metric& metric = {});

struct AgglomerativeOptions {
  Index n_clusters = 2;  ///< Or 0, to make only the merges below `distance_threshold`.
  Linkage linkage = Linkage::ward;
  Metric metric = {};
  double distance_threshold = 0;
};

struct Agglomerative {
  static constexpr std::string_view kind = "agglomerative";

  Matrix tree;
  std::vector<std::int32_t> labels;
  Index cols = 0;

  Index n_features() const { return cols; }
  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("tree", self.tree);
    visit("labels", self.labels);
    visit("cols", self.cols);
  }
};

Agglomerative fit_agglomerative(const DataView& data, const AgglomerativeOptions& options = {});

}  // namespace covary
