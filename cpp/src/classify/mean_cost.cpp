#include "covary/mean_cost.hpp"

#include "base/checks.hpp"
#include "classify/training.hpp"

namespace covary {

double mean_cost(const LabelView& truth, const LabelView& predictions, const Matrix& costs,
                 Weights weights) {
  if (truth.size() == 0 || costs.empty()) fail({"a mean cost needs labels and costs"});
  for (const LabelView& labels : {truth, predictions}) {
    check_labels(labels, truth.size());
    check_classes(labels.classes(), costs, 1);
  }
  check_weights(weights, truth.size());
  check_some_weight(weights);
  double sum = 0, total = 0;
  for (Index row = 0; row < truth.size(); ++row) {
    sum += weight_of(weights, row) * costs(truth[row], predictions[row]);
    total += weight_of(weights, row);
  }
  if (!std::isfinite(sum)) fail({"the costs overflow; rescale them"});
  return sum / total;
}

}  // namespace covary
