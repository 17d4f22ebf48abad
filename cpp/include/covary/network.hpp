// A classifier that is a network of fully connected layers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "covary/classifier.hpp"
#include "covary/lazy.hpp"
#include "covary/runtime.hpp"

namespace covary {

enum class NetworkSolver { adam, sgd, lbfgs };

/// For SGD.
enum class RateSchedule {
  constant,
  inverse_scaling,  ///< Over the rows seen, to the power `power_t`.
  adaptive,         ///< A fifth as much whenever progress stalls, down to 1e-6.
};

struct NetworkOptions {
  std::vector<std::int32_t> hidden_sizes = {100};
  std::string activation = "relu";  ///< Or "tanh", "logistic" or "identity".
  NetworkSolver solver = NetworkSolver::adam;
  /// A batch's loss is its mean cross-entropy, plus alpha |weights|^2 / 2 over its size.
  double alpha = 1e-4;
  double dropout = 0;  ///< The share of hidden units that each training row loses.
  Vector class_weights = {};
  bool balanced = false;  ///< Class weights that even out the classes.
  Matrix costs = {};

  Index batch_size = 200;
  bool shuffle = true;
  double learning_rate = 1e-3;
  RateSchedule schedule = RateSchedule::constant;
  double power_t = 0.5;
  double momentum = 0.9;
  bool nesterov = true;
  double beta_1 = 0.9, beta_2 = 0.999, epsilon = 1e-8;  ///< Adam's (Kingma and Ba 2015).

  Index max_iter = 200;  ///< Passes over the rows.
  /// Training stops after more than `patience` passes that improve by less. For L-BFGS, it bounds
  /// the gradient.
  double tol = 1e-4;
  Index patience = 10;
  /// If any, this share of each class is held out, and the pass with its best accuracy is kept.
  double validation_fraction = 0;
  std::uint64_t seed = 0;
};

/// What `partial_fit_network` continues from.
struct NetworkTraining {
  Vector velocities;  ///< These two are laid out as the parameters.
  Vector squares;
  Index steps = 0;
  Index rows_seen = 0;
  Vector losses;  ///< Of each pass.
  Vector validation_scores;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("velocities", self.velocities);
    visit("squares", self.squares);
    visit("steps", self.steps);
    visit("rows_seen", self.rows_seen);
    visit("losses", self.losses);
    visit("validation_scores", self.validation_scores);
  }
};

struct Network final : Classifier {
  static constexpr std::string_view kind = "network";

  std::vector<std::int32_t> sizes;  ///< From the columns to the outputs. Two classes have one.
  std::string activation;
  /// The first layer sees (x - center) * factors.
  Vector center;
  Vector factors;
  Vector parameters;  ///< For each layer, a row for each input and then one of biases.
  NetworkTraining training;
  Convergence convergence;

  Index n_features() const override { return std::ssize(center); }
  Index n_classes() const override {
    return sizes.empty() ? 0 : sizes.back() + (sizes.back() == 1);
  }
  /// `parameters` for the columns as they are.
  Vector plain_parameters() const;
  void validate() const;

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit("costs", self.costs);
    visit("sizes", self.sizes);
    visit("activation", self.activation);
    visit("center", self.center);
    visit("factors", self.factors);
    visit("parameters", self.parameters);
    visit("training", self.training);
    visit("convergence", self.convergence);
  }

 private:
  struct Scorer;
  void judge(const DataView& data, const Verdict& verdict) const override;
  detail::Lazy<Scorer> scorer_;
};

/// Trains in float32, on columns that are centred and, if their deviation exceeds 1, scaled. That
/// changes the steps but not the objective. Starts from `start`, if given. Throws if it diverges.
Network fit_network(const DataView& data, const LabelView& labels,
                    const NetworkOptions& options = {}, Weights weights = {},
                    const Network* start = nullptr);

/// One more pass of Adam or SGD, from `earlier` (a default `Network` at first).
Network partial_fit_network(const Network& earlier, const DataView& chunk, const LabelView& labels,
                            const NetworkOptions& options = {}, Weights weights = {});

}  // namespace covary
