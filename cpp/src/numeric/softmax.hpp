// `scores` has a row for each class or component, and a lane for each of `rows` observations.
#pragma once

#include "numeric/panel.hpp"

namespace covary {

/// Turns log odds into probabilities, or their `logarithms`; minus infinity becomes 0.
/// `log_totals`, if given, gets the logarithm of each lane's sum of odds.
template <class T>
void to_probabilities(Padded<T> scores, Index classes, Index rows, bool logarithms = false,
                      T* log_totals = nullptr);

/// Each lane's greatest score, and the first class that has it. `tops` may be a row of `scores`.
template <class T>
void find_tops(Padded<const T> scores, Index classes, Index rows, T* tops, std::int32_t* choices);

}  // namespace covary
