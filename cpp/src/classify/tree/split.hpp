// The best split of one node in one column. A split's score is minus the children's impurities,
// each times its weight, plus a constant of the node.
#pragma once

#include "classify/tree/sample.hpp"
#include "covary/tree.hpp"

namespace covary {

/// The score of one group with these class weights: for a pure one, its weight or 0.
double purity(std::span<const double> weights, bool entropy);

struct Split {
  double score = -infinity;
  Index col = -1;
  Index position = 0;  ///< The entries before this one go left.
  bool missing_go_left = false;
  Index missing = 0;
  std::vector<Range> groups = {};  ///< For categories, the entries that go left instead.
};

struct NodeRows {
  Range range;
  Vector totals;  ///< Of the classes.
  double weight = 0;

  /// Scores that differ by less are equal, but for rounding.
  double tie() const { return 1e-13 * weight; }
};

template <class Entry>
class SplitFinder {
 public:
  SplitFinder(const TreeSample& sample, const SortedColumns<Entry>& columns,
              const TreeOptions& options, double least_weight);

  /// Replaces `best` if the column has a better split. Returns whether the column varies there.
  bool improve(const NodeRows& node, Index col, Split& best) const;

 private:
  template <class Count, bool Entropy>
  bool scan(const NodeRows& node, Index col, Index missing, bool missing_go_left,
            Split& best) const;
  bool search_categories(const NodeRows& node, Index col, Split& best) const;

  const TreeSample& sample_;
  const SortedColumns<Entry>& columns_;
  const TreeOptions& options_;
  double least_weight_;
  std::vector<char> is_categorical_;
  bool has_counts_;   ///< Whether rows are unweighted, and few enough to count in integers.
  Vector entropies_;  ///< Then x log x for each count, if that is needed.
};

/// The groups of entries, with their class weights as the rows of `weights`, that are best put on
/// one side. Returns the score, or minus infinity if no subset meets the limits.
double best_subset(const RowMatrix& weights, const std::vector<Range>& groups,
                   const TreeOptions& options, double least_weight, std::vector<char>& chosen);

}  // namespace covary
