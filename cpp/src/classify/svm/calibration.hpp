#pragma once

#include "numeric/dense.hpp"

namespace covary {

/// The log odds of the positive class are -(slope * value + offset).
struct Sigmoid {
  double slope = 0;
  double offset = 0;
};

/// By maximum likelihood, toward targets that stop short of 0 and 1 (Platt 2000). `weights` are
/// negative for the negative class. Values that point the wrong way get a slope of 0.
Sigmoid fit_sigmoid(const Vector& values, const Vector& weights);

/// From the log odds of each pair's first class, a row for each pair, to the log probabilities that
/// agree with them best (Wu, Lin and Weng 2004), for one pack of lanes.
void couple_pairs(Padded<const double> odds, Index classes, Padded<double> out);

}  // namespace covary
