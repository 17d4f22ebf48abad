#include <cmath>
#include <numeric>

#include "base/checks.hpp"
#include "classify/training.hpp"
#include "classify/tree/grow.hpp"
#include "classify/tree/pruning.hpp"
#include "numeric/missing.hpp"

namespace covary {
namespace {

void check_options(const DataView& data, const LabelView& labels, const TreeOptions& options) {
  check_priors(options.priors, labels.classes());
  check_at_least("max_depth", options.max_depth, 0);
  check_at_least("max_leaf_nodes", options.max_leaf_nodes, 0);
  check_at_least("max_features", options.max_features, 0);
  check_at_least("min_samples_leaf", options.min_samples_leaf, 1);
  check_at_least("min_weight_fraction_leaf", options.min_weight_fraction_leaf, 0);
  check_at_least("min_impurity_decrease", options.min_impurity_decrease, 0);
  check_at_least("ccp_alpha", options.ccp_alpha, 0);
  if (options.folds != 0) check_at_least("the number of folds", options.folds, 2);
  for (const Index col : options.categorical) {
    if (col < 0 || col >= data.cols()) {
      fail({"categorical_features lists ", col, ", but X has ", data.cols(), " columns"});
    }
  }
  if (data.rows() >= Index{1} << 30) fail({"a tree takes fewer than 2^30 rows"});
  require_memory(data.rows() * (4.0 * data.cols() + 60), "sorting the columns",
                 "fit on a sample of the rows");
}

/// Breiman's altered priors: a class weighs what its mistakes cost beyond the best prediction.
Vector stakes_of(const Matrix& costs, Index classes) {
  constexpr double least_share = 1e-6;  // A class that weighed nothing would have no probability.
  if (costs.empty()) return Vector(classes, 1);
  const RowMatrix cells = as_eigen(costs) * unit_factor(as_eigen(costs).cwiseAbs().maxCoeff());
  const RowVector sums = (cells.colwise() - cells.rowwise().minCoeff()).rowwise().sum().transpose();
  return sums.isZero(0) ? Vector(classes, 1)
                        : to_vector((sums / sums.mean()).cwiseMax(least_share));
}

class TreeFitter {
 public:
  TreeFitter(const DataView& data, const LabelView& labels, const TreeOptions& options,
             Weights weights)
      : data_(data),
        labels_(labels),
        options_(options),
        stakes_(stakes_of(options.costs, labels.classes())) {
    const Vector totals = class_totals(labels, weights, 1);
    Vector factors = class_weights_for(options.class_weights, options.balanced, totals);
    factors.resize(totals.size(), 1);
    const Vector priors =
        options.priors.empty() ? Vector() : effective_priors(options.priors, totals);
    for (Index k = 0; k < labels.classes(); ++k) {
      if (!priors.empty() && totals[k] > 0)
        factors[k] *= priors[k] * as_eigen(totals).sum() / totals[k];
      factors[k] *= stakes_[k];
    }
    const bool are_even = (as_eigen(factors).array() == 1).all();
    weights_ = row_weights(labels, weights, are_even ? Vector() : factors, true);
    if (weights_.empty()) return;
    // Squares of sums of weights must stay finite, and must not vanish.
    const double most = as_eigen(class_totals(labels, weights_, 1)).maxCoeff();
    if (most > 1e50 || most < 1e-50) as_eigen(weights_) *= unit_factor(most);
    // Rows of zero weight are not sorted, where a bad cell would be noticed.
    if (std::ranges::count(weights_, 0.0) > 0) check_no_infinity(data);
  }

  /// On the rows of positive weight that `is_wanted` picks.
  template <class Wanted>
  Tree grow(Wanted is_wanted) const {
    std::vector<Index> rows;
    const bool has_all = weights_.empty() && is_wanted(-1);
    for (Index row = 0; row < data_.rows() && !has_all; ++row) {
      if (weight_of(weights_, row) > 0 && is_wanted(row)) rows.push_back(row);
    }
    Tree tree = grow_tree(
        {data_, labels_, weights_,
         has_all ? RowSet(Range{0, data_.rows()}) : RowSet(rows.data(), std::ssize(rows))},
        options_);
    tree.costs = options_.costs;
    for (Index node = 0; node < tree.n_nodes(); ++node) {
      double *const own = &tree.probabilities(node, 0), total = 0;
      for (Index k = 0; k < tree.n_classes(); ++k) total += own[k] /= stakes_[k];
      for (Index k = 0; k < tree.n_classes(); ++k) own[k] /= total;
    }
    return tree;
  }

  /// Fills in the errors of `path`. Each subtree is stood for by the geometric mean of its alphas.
  void cross_validate(PruningPath& path) const {
    const auto members = class_members(labels_, weights_);
    const Index usable = data_.rows() - std::ranges::count(weights_, 0.0);
    const Index count = std::min(options_.folds, usable), steps = std::ssize(path.alphas);
    const auto folds = draw_folds(members, data_.rows(), count, options_.seed);
    Vector typical(steps, std::numeric_limits<double>::max());
    for (Index i = 0; i + 1 < steps; ++i) {
      typical[i] = std::sqrt(path.alphas[i]) * std::sqrt(path.alphas[i + 1]);
    }
    std::vector<RowMatrix> changes(count);
    constexpr Index most_small_cells = 1 << 20;  // Larger folds go in turn, to save memory.
    parallel_for(count, data_.rows() * data_.cols() <= most_small_cells ? 1e6 : 0,
                 [&](Index fold) { changes[fold] = held_out_changes(folds, fold, typical); });
    double weight = 0;
    for (Index row = 0; row < data_.rows(); ++row) weight += plain_weight(row);
    const double n_samples = observations(weight, usable);
    RowVector sums = RowVector::Zero(2);
    for (Index step = 0; step < steps; ++step) {
      for (const RowMatrix& own : changes) sums += own.row(step) / weight;
      path.errors.push_back(sums[0]);
      path.standard_errors.push_back(
          std::sqrt(std::max(0.0, sums[1] - sums[0] * sums[0]) / n_samples));
    }
    if (!as_eigen(path.standard_errors).allFinite()) fail({"the costs overflow; rescale them"});
  }

 private:
  double plain_weight(Index row) const { return weight_of(weights_, row) / stakes_[labels_[row]]; }

  /// How the sums of one fold's costs, and of their squares, change from each step to the next.
  RowMatrix held_out_changes(const std::vector<std::int32_t>& folds, Index fold,
                             const Vector& typical) const {
    const Tree tree = grow([&](Index row) { return row >= 0 && folds[row] != fold; });
    std::vector<std::int32_t> leaves(data_.rows());
    tree.apply(data_, leaves);
    RowMatrix reached = RowMatrix::Zero(tree.n_nodes(), tree.n_classes());
    for (Index row = 0; row < data_.rows(); ++row) {
      if (folds[row] == fold) reached(leaves[row], labels_[row]) += plain_weight(row);
    }
    const Pruning pruning(tree);
    const auto choices = tree.choices();
    RowMatrix changes = RowMatrix::Zero(std::ssize(typical) + 1, 2);
    const auto step_of = [&](Index node) {  // From which it is not split.
      if (tree.columns[node] < 0) return Index{0};
      return std::lower_bound(typical.begin() + 1, typical.end(), pruning.alphas()[node]) -
             typical.begin();
    };
    const auto add = [&](Index node, Index end) {
      double sum = 0, squares = 0;
      for (Index k = 0; k < tree.n_classes(); ++k) {
        const double cost = tree.costs.empty() ? k != choices[node] : tree.costs(k, choices[node]);
        sum += reached(node, k) * cost;
        squares += reached(node, k) * cost * cost;
      }
      for (const auto& [step, sign] : {std::pair(step_of(node), 1), std::pair(end, -1)}) {
        changes(step, 0) += sign * sum;
        changes(step, 1) += sign * squares;
      }
    };
    for (Index node = tree.n_nodes() - 1; node >= 0; --node) {
      if (tree.columns[node] < 0) continue;
      for (const Index child : {node + 1, Index{tree.rights[node]}}) {
        reached.row(node) += reached.row(child);
        add(child, step_of(node));
      }
    }
    add(0, std::ssize(typical));
    return changes;
  }

  const DataView& data_;
  const LabelView& labels_;
  const TreeOptions& options_;
  Vector stakes_;
  Vector weights_;  ///< With the classes' weights, priors and stakes.
};

/// The smallest tree within one standard error of the best.
double chosen_alpha(const PruningPath& path) {
  const Index best = std::ranges::min_element(path.errors) - path.errors.begin();
  const double limit = path.errors[best] + path.standard_errors[best];
  Index step = std::ssize(path.errors) - 1;
  while (path.errors[step] > limit + 1e-12 * std::abs(path.errors.back())) --step;
  return path.alphas[step];
}

}  // namespace

Tree fit_tree(const DataView& data, const LabelView& labels, const TreeOptions& options,
              Weights weights) {
  check_labelled(data, labels, weights, options.costs, 1);
  check_options(data, labels, options);
  const TreeFitter fitter(data, labels, options, weights);
  Tree whole = fitter.grow([](Index) { return true; });
  if (options.folds == 0 && options.ccp_alpha == 0) return whole;
  const Pruning pruning(whole);
  PruningPath path = pruning.path();
  if (options.folds > 0 && whole.n_nodes() > 1) fitter.cross_validate(path);
  Tree result = pruning.pruned(path.errors.empty() ? options.ccp_alpha : chosen_alpha(path));
  result.path = std::move(path);
  return result;
}

}  // namespace covary
