#include <cmath>

#include "base/checks.hpp"
#include "classify/network/trainer.hpp"
#include "classify/training.hpp"
#include "numeric/moments.hpp"

namespace covary {
namespace {

void check_options(const NetworkOptions& options) {
  for (const Index size : options.hidden_sizes)
    check_at_least("each of hidden_layer_sizes", size, 1);
  check_at_least("alpha", options.alpha, 0);
  check_at_least("batch_size", options.batch_size, 1);
  check_at_least("learning_rate_init", options.learning_rate, 0);
  check_at_least("max_iter", options.max_iter, 1);
  for (const double share :
       {options.dropout, options.validation_fraction, options.beta_1, options.beta_2}) {
    if (!(share >= 0 && share < 1)) {
      fail({"dropout, validation_fraction, beta_1 and beta_2 must be from 0 to below 1; got ",
            share});
    }
  }
  if (options.solver == NetworkSolver::lbfgs && options.dropout > 0) {
    fail({"L-BFGS needs a loss that is not random; use dropout with solver='adam' or 'sgd'"});
  }
}

/// Uniform, with the variance of Glorot and Bengio (2010).
void draw_parameters(Network& model, std::uint64_t seed) {
  Random random(seed);
  for (std::size_t layer = 0; layer + 1 < model.sizes.size(); ++layer) {
    const Index inputs = model.sizes[layer], outputs = model.sizes[layer + 1];
    const double bound =
        std::sqrt((model.activation == "logistic" ? 2.0 : 6.0) / (inputs + outputs));
    for (Index i = 0; i < (inputs + 1) * outputs; ++i) {
      model.parameters.push_back(bound * (2 * random.uniform() - 1));
    }
  }
}

/// `earlier`, once it is known to suit the data and the options; or else a new network.
Network starting_point(const Network* earlier, const DataView& data, const LabelView& labels,
                       const NetworkOptions& options, Weights weights) {
  std::vector<std::int32_t> sizes{static_cast<std::int32_t>(data.cols())};
  sizes.insert(sizes.end(), options.hidden_sizes.begin(), options.hidden_sizes.end());
  sizes.push_back(static_cast<std::int32_t>(labels.classes() == 2 ? 1 : labels.classes()));
  double count = 0;
  for (std::size_t i = 0; i + 1 < sizes.size(); ++i)
    count += (sizes[i] + 1.0) * (sizes[i + 1] + 16.0);
  require_memory(count * (options.solver == NetworkSolver::lbfgs ? 300 : 70), "the network",
                 "use smaller layers");
  const ColumnMoments moments = column_moments(data, weights);
  if (earlier && !earlier->sizes.empty()) {
    if (earlier->sizes != sizes || earlier->activation != options.activation) {
      fail({"the columns, classes, layers and activation must stay those of the earlier fit"});
    }
    return *earlier;
  }
  Network model;
  model.sizes = std::move(sizes);
  model.activation = options.activation;
  model.center = to_vector(as_eigen(moments.moments.means));
  model.factors = to_vector(
      (moments.squares / moments.moments.total_weight()).cwiseMax(1.0).cwiseSqrt().cwiseInverse());
  draw_parameters(model, options.seed);
  return model;
}

[[noreturn]] void fail_diverged(const NetworkOptions& options, double loss) {
  fail({"training diverged: the loss reached ", loss, "; lower learning_rate_init from ",
        options.learning_rate,
        options.solver == NetworkSolver::sgd ? ", or use solver='adam'" : ""});
}

class Course {
 public:
  Course(Network model, const DataView& data, const LabelView& labels,
         const NetworkOptions& options, Weights weights)
      : model_(std::move(model)),
        options_(options),
        random_(Random::stream(options.seed, std::ssize(model_.training.losses))),
        weights_(row_weights(labels, weights,
                             class_weights_for(options.class_weights, options.balanced,
                                               class_totals(labels, weights, 1)),
                             true)),
        trainer_(model_, options, data, labels, weights_, normalize_weights(labels)) {
    const double share = options.solver == NetworkSolver::lbfgs ? 0 : options.validation_fraction;
    for (std::vector<Index> members : class_members(labels, weights_)) {
      const Index size = std::ssize(members);
      const Index held = std::max<Index>(0, std::min<Index>(size - 1, std::ceil(share * size)));
      if (held > 0) random_.shuffle(members);
      held_out_.insert(held_out_.end(), members.begin(), members.begin() + held);
      rows_.insert(rows_.end(), members.begin() + held, members.end());
    }
    if (share > 0 && held_out_.empty()) fail({"early_stopping needs a class of at least 2 rows"});
    if (!options.shuffle) std::ranges::sort(rows_);
    model_.costs = options.costs;
  }

  void run_pass(double rate) {
    NetworkTraining& training = model_.training;
    if (options_.solver == NetworkSolver::sgd &&
        options_.schedule == RateSchedule::inverse_scaling) {
      rate /= std::pow(training.rows_seen + 1, options_.power_t);
    }
    if (options_.shuffle) random_.shuffle(rows_);
    training.losses.push_back(trainer_.run_pass(rows_, rate, random_));
    training.rows_seen += std::ssize(rows_);
    if (!std::isfinite(training.losses.back())) fail_diverged(options_, training.losses.back());
  }

  /// Passes until progress stalls.
  void descend() {
    constexpr double least_rate = 1e-6, rate_cut = 5;
    const bool adapts =
        options_.solver == NetworkSolver::sgd && options_.schedule == RateSchedule::adaptive;
    Cells<float> kept;
    double rate = options_.learning_rate, best = -infinity;
    Convergence& status = model_.convergence = {false, 0};
    for (Index stalls = 0; status.iterations < options_.max_iter && !status.converged;) {
      run_pass(rate);
      double score = -model_.training.losses.back();
      report({"epoch", ++status.iterations, options_.max_iter, -score});
      if (!held_out_.empty()) {
        model_.training.validation_scores.push_back(score = trainer_.accuracy(held_out_));
        if (score >= best) kept = trainer_.parameters();
      }
      stalls = score < best + options_.tol ? stalls + 1 : 0;
      best = std::max(best, score);
      if (stalls <= options_.patience) continue;
      status.converged = !adapts || rate <= least_rate;
      rate /= rate_cut;
      stalls = 0;
    }
    if (!kept.empty()) trainer_.parameters() = std::move(kept);
  }

  void run_lbfgs() { model_.convergence = trainer_.run_lbfgs(rows_, model_.training.losses); }

  Network finish() {
    constexpr double most_rise = 10;  // Over the loss at the start, or of a guess.
    trainer_.store(model_);
    const double loss = model_.training.losses.back();
    const double sums = as_eigen(model_.parameters).sum() + as_eigen(model_.training.squares).sum();
    const double worst = most_rise * std::max(trainer_.first_loss(), std::log(model_.n_classes()));
    if (!std::isfinite(sums + loss) || loss > worst) fail_diverged(options_, loss);
    return std::move(model_);
  }

 private:
  /// Returns their mean.
  double normalize_weights(const LabelView& labels) {
    if (weights_.empty()) return 1;
    const double mean = as_eigen(class_totals(labels, weights_, 1)).sum() /
                        (as_eigen(weights_).array() > 0).count();
    as_eigen(weights_) /= mean;
    return mean;
  }

  Network model_;
  const NetworkOptions& options_;
  Random random_;
  Vector weights_;
  Trainer trainer_;
  std::vector<Index> rows_, held_out_;
};

}  // namespace

Network fit_network(const DataView& data, const LabelView& labels, const NetworkOptions& options,
                    Weights weights, const Network* start) {
  check_labelled(data, labels, weights, options.costs);
  check_some_weight(weights);
  check_options(options);
  Network model = starting_point(start, data, labels, options, weights);
  model.training = {{}, {}, 0, model.training.rows_seen, model.training.losses, {}};
  Course course(std::move(model), data, labels, options, weights);
  options.solver == NetworkSolver::lbfgs ? course.run_lbfgs() : course.descend();
  return course.finish();
}

Network partial_fit_network(const Network& earlier, const DataView& chunk, const LabelView& labels,
                            const NetworkOptions& options, Weights weights) {
  check_labelled(chunk, labels, weights, options.costs);
  check_some_weight(weights);
  check_options(options);
  if (options.solver == NetworkSolver::lbfgs || options.validation_fraction > 0 ||
      options.balanced) {
    fail({"solver='lbfgs', early_stopping and class_weight='balanced' need all the rows at once, ",
          "so partial_fit cannot use them"});
  }
  Network model = starting_point(&earlier, chunk, labels, options, weights);
  model.convergence = {true, 1};
  Course course(std::move(model), chunk, labels, options, weights);
  course.run_pass(options.learning_rate);
  return course.finish();
}

}  // namespace covary
