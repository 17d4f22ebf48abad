#pragma once

#include "classify/network/layers.hpp"

namespace covary {

/// Holds a network's parameters and its optimiser's state in float, while it trains.
class Trainer {
 public:
  /// `weights` average 1 over the rows that have any, and stand for `mean_weight` times as much.
  Trainer(const Network& model, const NetworkOptions& options, const DataView& data,
          const LabelView& labels, Weights weights, double mean_weight);

  /// One pass of Adam or SGD over `rows`, in their order. Returns the mean loss of the batches.
  double run_pass(const std::vector<Index>& rows, double rate, Random& random);
  /// The loss of the very first batch.
  double first_loss() const { return first_loss_; }
  /// Adds the loss of each iteration to `losses`.
  Convergence run_lbfgs(const std::vector<Index>& rows, Vector& losses);
  /// The weighted share of `rows` whose likeliest class is right.
  double accuracy(const std::vector<Index>& rows) const;

  Cells<float>& parameters() { return parameters_; }
  void store(Network& model) const;

 private:
  /// Leaves the gradient of the summed cross-entropy in parts, and returns that sum.
  double differentiate(RowSet batch, Random& random);
  /// Calls `visit(place, gradient)` for each pack of parameters, with the gradient of the batch's
  /// loss. Returns the penalty in that loss.
  template <class Visit>
  double for_each_gradient(Index rows, Visit visit);
  double step(Index rows, double rate);

  const NetworkOptions& options_;
  Layers<float> layers_;
  Layers<float>::Lesson lesson_;
  double alpha_;
  Cells<float> parameters_, velocities_, squares_, decays_;
  std::vector<Cells<float>> gradients_;
  Index parts_ = 1;
  Index steps_;
  double first_loss_ = infinity;
};

}  // namespace covary
