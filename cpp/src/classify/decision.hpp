// The one decision rule of all classifiers: probabilities, then the class of least expected cost.
// `scores` has a row for each class and a lane for each of `rows` observations, and holds log
// posteriors up to a constant; minus infinity marks an impossible class.
#pragma once

#include <cstdint>

#include "covary/matrix.hpp"
#include "numeric/softmax.hpp"

namespace covary {

void check_priors(const Vector& priors, Index classes);
void check_costs(const Matrix& costs, Index classes);

/// `priors`, or if empty the classes' weights, summing to 1. A class with no weight gets 0.
Vector effective_priors(const Vector& priors, const Vector& class_weights);

/// Spoils `scores`. With no costs, picks the likeliest class. A tie goes to the lower class.
template <class T>
void decide(Padded<T> scores, Index classes, Index rows, const Matrix& costs, std::int32_t* out);

}  // namespace covary
