// What classifiers share in fitting: checks, and the weights and members of the classes.
#pragma once

#include <cstdint>
#include <vector>

#include "covary/labels.hpp"

namespace covary {

/// Checks the rows and labels of a classifier's training set, and its costs.
void check_labelled(const DataView& data, const LabelView& labels, Weights weights,
                    const Matrix& costs, Index least_classes = 2);
/// The part of that which needs no rows.
void check_classes(Index classes, const Matrix& costs, Index least_classes = 2);
/// Throws if a discriminant's shrinkage cannot be found a chunk at a time.
void check_streamable(bool ledoit_wolf);
void check_priors(const Vector& priors, Index classes);

/// Each row's weight times its class's, or nothing if there is neither. Weights that average under
/// 1 are first rescaled to the number of rows, if `as_counts`.
Vector row_weights(const LabelView& labels, Weights weights, const Vector& class_weights,
                   bool as_counts);
/// The weight of each class. Throws unless `least` of them have some.
Vector class_totals(const LabelView& labels, Weights weights, Index least = 2);
/// Class weights: `given` once checked, or if `balanced` those that even out the totals.
Vector class_weights_for(const Vector& given, bool balanced, const Vector& totals);
/// The rows of each class, in order. With `weights`, only those that have some.
std::vector<std::vector<Index>> class_members(const LabelView& labels, Weights weights = {});
/// Deals each class's rows out among `folds` in a random order.
std::vector<std::int32_t> draw_folds(const std::vector<std::vector<Index>>& members, Index rows,
                                     Index folds, std::uint64_t seed);

/// `priors`, or if empty the classes' weights, summing to 1. A class with no weight gets 0.
Vector effective_priors(const Vector& priors, const Vector& class_weights);

}  // namespace covary
