#include "classify/training.hpp"

#include "base/checks.hpp"
#include "base/random.hpp"
#include "covary/eigen.hpp"

namespace covary {

void check_labelled(const DataView& data, const LabelView& labels, Weights weights,
                    const Matrix& costs, Index least_classes) {
  check_training_data(data, weights);
  check_labels(labels, data.rows());
  check_classes(labels.classes(), costs, least_classes);
}

void check_classes(Index classes, const Matrix& costs, Index least_classes) {
  if (classes < least_classes) {
    fail({"a classifier needs at least 2 classes, but y has only 1 class"});
  }
  if (costs.rows() == 0) return;
  if (costs.rows() != classes || costs.cols() != classes) {
    fail({"costs is ", costs.rows(), " x ", costs.cols(), ", but must be ", classes, " x ", classes,
          ": a row for each true class and a column for each prediction"});
  }
  check_finite(costs, "costs");
}

void check_streamable(bool ledoit_wolf) {
  if (ledoit_wolf) fail({"shrinkage='auto' needs all the rows at once; for chunks, give a number"});
}

void check_priors(const Vector& priors, Index classes) {
  if (priors.empty()) return;
  if (std::ssize(priors) != classes) {
    fail({"priors has ", priors.size(), " entries, but there are ", classes, " classes"});
  }
  for (const double prior : priors) check_at_least("each of priors", prior, 0);
  if (as_eigen(priors).isZero(0)) fail({"priors are all zero; at least one must be positive"});
}

Vector row_weights(const LabelView& labels, Weights weights, const Vector& class_weights,
                   bool as_counts) {
  Vector result(weights.begin(), weights.end());
  if (as_counts && !result.empty()) {
    const double total = as_eigen(result).sum();
    as_eigen(result) /= total / observations(total, (as_eigen(result).array() > 0).count());
  }
  if (class_weights.empty()) return result;
  result.resize(labels.size(), 1);
  for (Index row = 0; row < labels.size(); ++row) result[row] *= class_weights[labels[row]];
  return result;
}

Vector class_totals(const LabelView& labels, Weights weights, Index least) {
  check_some_weight(weights);
  Vector totals(labels.classes());
  for (Index row = 0; row < labels.size(); ++row) totals[labels[row]] += weight_of(weights, row);
  if ((as_eigen(totals).array() > 0).count() < least) {
    fail({"a classifier needs at least 2 classes, but only 1 class has rows of positive weight"});
  }
  if (!std::isfinite(as_eigen(totals).sum())) fail({"the weights overflow; rescale them"});
  return totals;
}

Vector class_weights_for(const Vector& given, bool balanced, const Vector& totals) {
  if (balanced) {
    const auto sizes = as_eigen(totals).array();
    return to_vector((sizes > 0).select(sizes.sum() / (sizes > 0).count() / sizes, 0.0).matrix());
  }
  if (!given.empty() && given.size() != totals.size()) {
    fail(
        {"class_weight has ", given.size(), " entries, but there are ", totals.size(), " classes"});
  }
  for (const double weight : given) check_at_least("each of class_weight", weight, 0);
  return given;
}

std::vector<std::vector<Index>> class_members(const LabelView& labels, Weights weights) {
  std::vector<Index> sizes(labels.classes());
  for (Index row = 0; row < labels.size(); ++row) ++sizes[labels[row]];
  std::vector<std::vector<Index>> members(labels.classes());
  for (Index k = 0; k < labels.classes(); ++k) members[k].reserve(sizes[k]);
  for (Index row = 0; row < labels.size(); ++row) {
    if (weight_of(weights, row) > 0) members[labels[row]].push_back(row);
  }
  return members;
}

std::vector<std::int32_t> draw_folds(const std::vector<std::vector<Index>>& members, Index rows,
                                     Index folds, std::uint64_t seed) {
  std::vector<std::int32_t> result(rows, -1);
  Random random(seed);
  Index dealt = 0;
  for (std::vector<Index> order : members) {
    random.shuffle(order);
    for (const Index row : order) result[row] = static_cast<std::int32_t>(dealt++ % folds);
  }
  return result;
}

Vector effective_priors(const Vector& priors, const Vector& class_weights) {
  Eigen::RowVectorXd result = (as_eigen(class_weights).array() > 0)
                                  .select(as_eigen(priors.empty() ? class_weights : priors), 0);
  if (result.isZero(0)) fail(ErrorKind::degenerate, {"no class with a positive prior has a row"});
  result /= result.maxCoeff();
  return to_vector(result / result.sum());
}

}  // namespace covary
