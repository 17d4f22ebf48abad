// The one decision rule of all classifiers: probabilities, then the class of least expected cost.
// `scores` has a row for each class and a lane for each of `rows` observations, and holds log
// posteriors up to a constant; minus infinity marks an impossible class.
#pragma once

#include <cstdint>

#include "covary/classifier.hpp"
#include "numeric/softmax.hpp"

namespace covary {

/// What a caller wants of the scores, and where.
struct Verdict {
  enum Kind { choices, probabilities, log_probabilities, scores };

  Kind kind;
  Index classes;
  const OutputView* out = nullptr;
  std::int32_t* codes = nullptr;  ///< For `choices`, with the costs.
  const Matrix* costs = nullptr;

  /// For each row and class.
  double cycles() const { return kind == scores || (kind == choices && costs->empty()) ? 0.5 : 3; }
  /// Spoils `tile`.
  template <class T>
  void operator()(Range rows, Padded<T> tile) const;
};

/// For a model's `validate`.
void require_intact_costs(const Classifier& model);

/// Spoils `scores`. With no costs, picks the likeliest class. A tie goes to the lower class.
template <class T>
void decide(Padded<T> scores, Index classes, Index rows, const Matrix& costs, std::int32_t* out);

/// Fills `result` for `rows` from their scores.
void record(LeaveOneOut& result, Range rows, Padded<double> scores, const Matrix& costs);

}  // namespace covary
