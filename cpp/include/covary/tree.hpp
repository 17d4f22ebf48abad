// Classification trees. NaN is a missing cell, in fitting and in scoring.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "covary/classifier.hpp"
#include "covary/lazy.hpp"

namespace covary {

struct TreeOptions {
  bool entropy = false;  ///< Otherwise Gini's impurity.
  /// Columns whose values only name categories, and are split by subsets.
  std::vector<std::int32_t> categorical = {};

  Index max_depth = 0;          ///< 0 is no limit, here and for the next two.
  Index max_leaf_nodes = 0;     ///< With a limit, the best splits are made first.
  Index max_features = 0;       ///< The columns that each node draws to choose from.
  Index min_samples_split = 2;  ///< These two count rows, whatever their weights.
  Index min_samples_leaf = 1;
  double min_weight_fraction_leaf = 0;
  double min_impurity_decrease = 0;  ///< Times the node's share of the weight.

  Vector class_weights = {};
  bool balanced = false;  ///< Class weights that even out the classes.
  Vector priors = {};     ///< The shares that the classes' weights are rescaled to.
  Matrix costs = {};      ///< Also weigh each class, in the splits, by the cost of mistaking it.

  double ccp_alpha = 0;  ///< Prunes each branch that lowers the impurity by no more, a leaf.
  Index folds = 0;       ///< If any, chooses that by cross-validation and one standard error.
  std::uint64_t seed = 0;
};

/// The nested subtrees of cost-complexity pruning, from the whole tree to its root.
struct PruningPath {
  Vector alphas;  ///< From which each is the best.
  Vector impurities;
  std::vector<std::int32_t> leaves;
  Vector errors;  ///< The mean cost of a held-out row. Only after cross-validation.
  Vector standard_errors;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("alphas", self.alphas);
    visit("impurities", self.impurities);
    visit("leaves", self.leaves);
    visit("errors", self.errors);
    visit("standard_errors", self.standard_errors);
  }
};

/// Each vector has an entry for each node. The root is node 0, and a left child follows its parent.
struct Tree final : Classifier {
  static constexpr std::string_view kind = "tree";

  std::vector<std::int32_t> columns;  ///< -1 for a leaf.
  std::vector<std::int32_t> rights;   ///< The right child; -1 for a leaf.
  Vector thresholds;                  ///< A cell goes left if it is at most this.
  /// Node i's categories are `levels` from `level_starts[i]` to `level_starts[i + 1]`, in order. If
  /// it has any, those go left, and every other goes to the heavier child on the right.
  std::vector<std::int32_t> level_starts;
  Vector levels;
  std::vector<std::int32_t> missing_go_left;
  std::vector<std::int32_t> sizes;  ///< In rows.
  Vector weights;                   ///< These two as the splits saw them, with any costs.
  Vector impurities;
  Matrix probabilities;  ///< Nodes x classes, without the costs.
  Index cols = 0;
  double ccp_alpha = 0;
  PruningPath path;  ///< Of the whole tree, if it was pruned.

  Index n_features() const override { return cols; }
  Index n_classes() const override { return probabilities.cols(); }
  Index n_nodes() const { return std::ssize(columns); }
  std::vector<std::int32_t> depths() const;
  /// What `predict` gives at each node.
  std::vector<std::int32_t> choices() const;
  /// Each column's share of the fall in impurity.
  Vector importances() const;
  PruningPath pruning_path() const;

  /// Each row's leaf.
  void apply(const DataView& data, std::span<std::int32_t> out) const;
  /// The nodes from the root to each row's leaf. Row i's lie from `starts[i]` to `starts[i + 1]`.
  struct Paths {
    std::vector<Index> starts;
    std::vector<std::int32_t> nodes;
  };
  Paths decision_paths(const DataView& data) const;
  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("costs", self.costs);
    visit("columns", self.columns);
    visit("rights", self.rights);
    visit("thresholds", self.thresholds);
    visit("level_starts", self.level_starts);
    visit("levels", self.levels);
    visit("missing_go_left", self.missing_go_left);
    visit("sizes", self.sizes);
    visit("weights", self.weights);
    visit("impurities", self.impurities);
    visit("probabilities", self.probabilities);
    visit("cols", self.cols);
    visit("ccp_alpha", self.ccp_alpha);
    visit("path", self.path);
  }

 private:
  struct Scorer;
  void judge(const DataView& data, const Verdict& verdict) const override;
  const Scorer& scorer() const;
  detail::Lazy<Scorer> scorer_;
};

/// CART (Breiman, Friedman, Olshen and Stone 1984), over every threshold. Sorts each column once,
/// and then takes O(n p) a level. Of equally good splits, the first column's lowest wins.
Tree fit_tree(const DataView& data, const LabelView& labels, const TreeOptions& options = {},
              Weights weights = {});

}  // namespace covary
