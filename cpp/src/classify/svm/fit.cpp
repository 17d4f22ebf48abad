#include <atomic>
#include <cmath>

#include "base/checks.hpp"
#include "classify/svm/calibration.hpp"
#include "classify/svm/primal_start.hpp"
#include "classify/svm/solver.hpp"
#include "classify/training.hpp"
#include "numeric/moments.hpp"
#include "numeric/sampling.hpp"

namespace covary {
namespace {

constexpr Index fold_count = 5;

void check_options(const DataView& data, const SvcOptions& options) {
  if (!(options.c > 0 && options.tol > 0)) fail({"C and tol must be above 0"});
  check_at_least("degree", options.kernel.degree, 0);
  check_at_least("cache_size", options.cache_megabytes, 0);
  if (!std::isfinite(options.kernel.gamma + options.kernel.coef0)) {
    fail({"gamma and coef0 must be finite"});
  }
  if (!options.costs.empty() && !options.probability) {
    fail({"costs need probabilities; set probability=True"});
  }
  if (options.kernel.name == "precomputed" && data.rows() != data.cols()) {
    fail({"a precomputed kernel must be a square matrix, but X is ", data.rows(), " x ",
          data.cols()});
  }
  if (data.rows() >= Index{1} << 31) fail({"SVC takes fewer than 2^31 rows"});
}

/// Sets the model's kernel and centre.
void settle_kernel(Svc& model, const DataView& data, Weights weights, const Kernel& given) {
  const auto kind = KernelFunction::kind_of(given);
  model.kernel = given;
  model.center.resize(data.cols());
  if (kind == KernelFunction::precomputed) return check_finite(data);
  const ColumnMoments found = column_moments(data, weights);
  const auto means = as_eigen(found.moments.means).array();
  const double total =
      found.squares.sum() / found.moments.total_weight() + (means - means.mean()).square().sum();
  if (given.gamma < 0) model.kernel.gamma = total > 0 ? 1 / total : 1;
  if (kind == KernelFunction::rbf || kind == KernelFunction::linear) {
    model.center = to_vector(means.matrix());
  }
}

struct Machine {
  Index first;
  Index second;
  Index fold;  ///< That is held out, or -1.

  std::vector<std::pair<Index, double>> support = {};  ///< Rows and their multipliers.
  double bias = 0;
  double square = 0;  ///< |w|^2
  double violation = 0;
  Index steps = 0;
  Vector values = {};  ///< Of the held-out rows, for calibration, with their signed weights.
  Vector weights = {};
};

class Trainer {
 public:
  Trainer(const DataView& data, const LabelView& labels, const SvcOptions& options,
          const Vector& weights, const KernelFunction& function, const Vector& center)
      : data_(data),
        center_(center),
        options_(options),
        price_(std::isinf(options.c) ? 1e100 / std::max(function.largest(), 1e-100) : options.c),
        weights_(weights),
        members_(class_members(labels, weights)),
        exact_(function, data) {
    const double price = price_ * (weights.empty() ? 1 : as_eigen(weights).maxCoeff());
    if (!(price * function.largest() < 1e150))
      fail({"C times the weights and the kernel overflows"});
    if (price * function.float_error() <= options.tol && function.largest() > 1e-20 &&
        price < 1e20) {
      quick_.emplace(function, data);
    }
    has_primal_ = function.kind() == KernelFunction::linear && price * function.largest() < 1e13;
    if (options.probability) folds_ = draw_folds(members_, data.rows(), fold_count, options.seed);
    cache_bytes_ = options.cache_megabytes * (1 << 20);

    std::vector<Index> rows;
    for (const auto& own : members_) rows.insert(rows.end(), own.begin(), own.end());
    const double bytes = (quick_ ? 4.0 : 8.0) * (rows.size() + 32) * (rows.size() + 32);
    // With few rows for each column, most are support vectors.
    const bool is_shared =
        labels.classes() > 2 || options.probability || std::ssize(rows) <= 1000 + 8 * data.cols();
    // Below this, a table would take longer to write and read, more so once it outgrows the cache.
    const double least_cycles = bytes < 16e6 ? 2 : 4;
    if (is_shared && bytes <= cache_bytes_ &&
        (quick_ ? quick_->cycles() : exact_.cycles()) > least_cycles) {
      quick_ ? quick_->tabulate(rows) : exact_.tabulate(rows);
    }
  }

  /// Each pair's own machine, followed by those of its folds.
  std::vector<Machine> train_all() const {
    std::vector<Machine> machines;
    const Index classes = std::ssize(members_);
    require_memory(100.0 * classes * classes * fold_count, "a machine for each pair of classes",
                   "use LinearSVC");
    Index largest = 0, total = 0;
    for (Index first = 0; first < classes; ++first) {
      for (Index second = first + 1; second < classes; ++second) {
        const Index least = std::min(members_[first].size(), members_[second].size());
        const Index folds = options_.probability && least >= fold_count ? fold_count : 0;
        for (Index fold = -1; fold < folds; ++fold) machines.push_back({first, second, fold});
        const Index rows = members_[first].size() + members_[second].size();
        largest = std::max(largest, rows);
        total += rows * (1 + folds);
      }
    }
    // Small problems go side by side, each with a share of the cache; large ones in turn.
    constexpr Index most_small = 10'000, most_together = 16;
    const Index count = std::ssize(machines);
    const Index tasks =
        largest > most_small || 2 * largest > total ? 1 : std::min(count, most_together);
    std::atomic<Index> next = 0;
    parallel_for(tasks, 500.0 * total, [&](Index) {
      for (Index i; (i = next++) < count;)
        train(machines[i], cache_bytes_ / tasks, count, machines);
    });
    return machines;
  }

 private:
  void train(Machine& machine, double cache_bytes, Index count,
             const std::vector<Machine>& all) const {
    const Index place = &machine - all.data();
    const bool has_folds = machine.fold >= 0 || (place + 1 < count && all[place + 1].fold == 0);
    Dual dual;
    std::vector<Index> judged;
    for (const Index k : {machine.first, machine.second}) {
      for (const Index row : members_[k]) {
        const double weight = (k == machine.first ? 1 : -1) * weight_of(weights_, row);
        const bool is_held = machine.fold >= 0 && folds_[row] == machine.fold;
        if (!is_held) dual.add(row, price_ * weight);
        // Classes too small for folds are calibrated on their training rows.
        if (!is_held && (has_folds || !options_.probability)) continue;
        judged.push_back(row);
        machine.weights.push_back(weight);
      }
    }
    if (dual.size() == 0) return;
    const Index automatic =
        1'000'000 + 50'000 * std::min<Index>(dual.size(), 1000) + 100 * dual.size();
    const Index most_steps = options_.max_iter < 0 ? automatic : options_.max_iter;
    const auto solve = [&](Index until) {
      const SolverLimits limits{options_.tol, until - machine.steps, options_.shrinking,
                                cache_bytes};
      machine.steps += solve_dual(dual, quick_ ? &*quick_ : nullptr, exact_, limits);
    };
    // About what the start from the primal costs, in steps.
    const Index patience = dual.size() * (2 + data_.cols() / 16) + 2000;
    if (has_primal_ && suits_primal(dual.size(), data_.cols()) && patience < most_steps) {
      solve(patience);
      if (dual.extremes().violation() > options_.tol) start_from_primal(dual, data_, center_);
    }
    if (dual.extremes().violation() > options_.tol || machine.steps == 0) solve(most_steps);
    machine.violation = std::max(0.0, dual.extremes().violation());
    machine.bias = dual.bias();
    for (Index i = 0; i < dual.size() && machine.fold < 0; ++i) {
      if (dual.multipliers[i] == 0) continue;
      machine.support.emplace_back(dual.rows[i], dual.multipliers[i]);
      machine.square += dual.multipliers[i] * (std::copysign(1, dual.prices[i]) - dual.gradient[i]);
    }
    machine.values.assign(judged.size(), -machine.bias);
    if (judged.empty()) return;
    quick_ ? subtract_expansion(*quick_, dual, judged, machine.values)
           : subtract_expansion(exact_, dual, judged, machine.values);
    as_eigen(machine.values) *= -1;
  }

  const DataView& data_;
  const Vector& center_;
  const SvcOptions& options_;
  double price_;             ///< C, or for a hard margin more than any multiplier needs.
  bool has_primal_ = false;  ///< The kernel is linear, and the margin soft enough to round.
  const Vector& weights_;
  std::vector<std::vector<Index>> members_;
  std::vector<std::int32_t> folds_;
  Gram<double> exact_;
  std::optional<Gram<float>> quick_;
  double cache_bytes_;
};

void calibrate(Svc& model, const std::vector<Machine>& machines) {
  std::vector<std::pair<Vector, Vector>> pairs;
  for (const Machine& machine : machines) {
    if (machine.fold < 0) pairs.emplace_back();
    auto& [values, weights] = pairs.back();
    values.insert(values.end(), machine.values.begin(), machine.values.end());
    weights.insert(weights.end(), machine.weights.begin(), machine.weights.end());
  }
  model.platt_slopes = model.platt_offsets = Vector(pairs.size());
  parallel_for(std::ssize(pairs), 300.0 * model.rows * model.n_classes(), [&](Index pair) {
    const auto& [values, weights] = pairs[pair];
    if (values.empty()) return;
    constexpr double certain = 50;  // The log odds against a class that has no weight.
    const Sigmoid found =
        weights.front() * weights.back() > 0 ? Sigmoid{-certain, 0} : fit_sigmoid(values, weights);
    model.platt_slopes[pair] = found.slope;
    model.platt_offsets[pair] = found.offset;
  });
}

void collect_support(Svc& model, const DataView& data, const LabelView& labels,
                     const std::vector<Machine>& machines) {
  std::vector<std::int32_t> places(data.rows(), -1);
  for (const Machine& machine : machines) {
    for (const auto& [row, multiplier] : machine.support) places[row] = 0;
  }
  for (std::int32_t row = 0; row < data.rows(); ++row) {
    if (places[row] == 0) model.support.push_back(row);
  }
  std::ranges::stable_sort(model.support, {}, [&](Index row) { return labels[row]; });
  const Index count = std::ssize(model.support);
  model.support_sizes.resize(labels.classes());
  for (std::int32_t i = 0; i < count; ++i) {
    const Index row = model.support[i];
    places[row] = i;
    ++model.support_sizes[labels[row]];
  }
  const std::vector<Index> rows(model.support.begin(), model.support.end());
  if (model.kernel.name != "precomputed") model.support_vectors = gather_rows(data, rows);
  model.multipliers = Matrix(labels.classes() - 1, count);
  for (const Machine& machine : machines) {
    for (const auto& [row, multiplier] : machine.support) {
      model.multipliers(multiplier > 0 ? machine.second - 1 : machine.first, places[row]) =
          multiplier;
    }
  }
}

}  // namespace

Svc fit_svc(const DataView& data, const LabelView& labels, const SvcOptions& options,
            Weights weights) {
  check_labelled(data, labels, weights, options.costs);
  check_options(data, options);
  Svc model;
  model.class_weights =
      class_weights_for(options.class_weights, options.balanced, class_totals(labels, weights));
  const Vector all_weights = row_weights(labels, weights, model.class_weights, true);
  class_totals(labels, all_weights);
  model.class_weights.resize(labels.classes(), 1);
  model.costs = options.costs;
  model.break_ties = options.break_ties;
  model.rows = data.rows();
  settle_kernel(model, data, weights, options.kernel);

  const KernelFunction function(model.kernel, model.center, data);
  const auto machines =
      Trainer(data, labels, options, all_weights, function, model.center).train_all();
  collect_support(model, data, labels, machines);
  for (const Machine& machine : machines) {
    model.converged &= machine.violation <= options.tol;
    if (machine.fold >= 0) continue;
    model.biases.push_back(machine.bias);
    model.margins.push_back(machine.square > 0 ? 2 / std::sqrt(machine.square) : 0);
    model.iterations.push_back(
        static_cast<std::int32_t>(std::min<Index>(machine.steps, INT32_MAX)));
    model.violation = std::max(model.violation, machine.violation);
  }
  if (!as_eigen(model.biases).allFinite()) fail_overflow(data);
  if (options.probability) calibrate(model, machines);
  return model;
}

}  // namespace covary
