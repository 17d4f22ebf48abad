#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "covary/labels.hpp"
#include "covary/matrix.hpp"

namespace covary {

struct Verdict;

/// The one decision rule: a model gives probabilities, and `predict` picks the class of least
/// expected cost. A tie goes to the lower code.
class Classifier {
 public:
  /// `costs(i, j)` is the cost of predicting j when the truth is i. Empty: all errors cost 1.
  Matrix costs;

  virtual ~Classifier() = default;
  virtual Index n_features() const = 0;
  virtual Index n_classes() const = 0;
  virtual bool has_probabilities() const { return true; }

  void predict(const DataView& data, std::span<std::int32_t> out) const;
  /// These two throw for a model that has no probabilities.
  void predict_proba(const DataView& data, const OutputView& out) const;
  void predict_log_proba(const DataView& data, const OutputView& out) const;

 protected:
  Classifier() = default;
  Classifier(const Classifier&) = default;
  Classifier(Classifier&&) = default;
  Classifier& operator=(const Classifier&) = default;
  Classifier& operator=(Classifier&&) = default;

 private:
  /// Hands the scores of all the rows to `verdict`.
  virtual void judge(const DataView& data, const Verdict& verdict) const = 0;
};

/// What each row is given by the model of all the other rows.
struct LeaveOneOut {
  std::vector<std::int32_t> predictions;
  Matrix probabilities;
};

}  // namespace covary
