#include "classify/network/trainer.hpp"

#include <cmath>
#include <functional>

#include "base/checks.hpp"
#include "numeric/lbfgs.hpp"
#include "numeric/softmax.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<float>;
constexpr Index lanes = simd::lanes<float>;

/// What decays toward zero would otherwise end as slow subnormal numbers.
COVARY_INLINE Pack flushed(Pack x) {
  return select(abs(x) < 1e-15f, 0.0f, x);
}

class WholeLoss : public Objective {
 public:
  WholeLoss(std::function<Evaluation(const RowVector&)> evaluate, const NetworkOptions& options,
            Vector& losses)
      : evaluate_(std::move(evaluate)), options_(options), losses_(losses) {}

  Evaluation evaluate(const RowVector& x) override { return evaluate_(x); }
  bool is_estimate_a_bound() const override { return true; }
  bool accept(const Evaluation& at, const RowVector& gradient) override {
    constexpr Index span = 5;  // Of iterations, over which a fall within rounding ends the search.
    losses_.push_back(at.value);
    report({"L-BFGS", ++count_, options_.max_iter, at.value});
    return gradient.cwiseAbs().maxCoeff() <= options_.tol ||
           (count_ > span && losses_.end()[-1 - span] - at.value <= at.rounding);
  }

 private:
  std::function<Evaluation(const RowVector&)> evaluate_;
  const NetworkOptions& options_;
  Vector& losses_;
  Index count_ = 0;
};

}  // namespace

Trainer::Trainer(const Network& model, const NetworkOptions& options, const DataView& data,
                 const LabelView& labels, Weights weights, double mean_weight)
    : options_(options),
      layers_(model),
      lesson_{data, labels, weights, options.dropout},
      alpha_(options.alpha / mean_weight),
      parameters_(layers_.padded(model.parameters)),
      velocities_(layers_.padded(model.training.velocities)),
      squares_(layers_.padded(model.training.squares)),
      decays_(layers_.decays(model.factors)),
      steps_(model.training.steps) {}

double Trainer::differentiate(RowSet batch, Random& random) {
  constexpr Index most_parts = 8, least_rows = 64;
  const double cycles = 3 * batch.count * layers_.cycles_per_row();
  parts_ = task_count(cycles / 2, std::min(most_parts, batch.count / least_rows));
  if (std::ssize(gradients_) < parts_) gradients_.resize(parts_, Cells<float>(layers_.size()));
  double losses[most_parts] = {};
  const std::uint64_t seed = random.bits();
  parallel_for(parts_, cycles, [&](Index part) {
    Random own = Random::stream(seed, part);
    const Range rows = share(batch.count, parts_, part, lanes);
    for_each_block(rows, Layers<float>::tile_size, [&](Range tile) {
      losses[part] +=
          layers_.learn(parameters_.data(), lesson_, batch.part(tile), own, gradients_[part].data(),
                        tile.first == rows.first ? Update::assign : Update::add);
    });
  });
  return RowVector::Map(losses, parts_).sum();
}

template <class Visit>
double Trainer::for_each_gradient(Index rows, Visit visit) {
  constexpr Index most_tasks = 8;
  const double cycles = 1.0 * layers_.size();
  const Index tasks = task_count(cycles, most_tasks), parts = parts_;
  const Pack alpha = static_cast<float>(alpha_), inverse = 1.0f / rows;
  double squares[most_tasks] = {};
  parallel_for(tasks, cycles, [&](Index task) {
    const Range own = share(layers_.size(), tasks, task, lanes);
    Pack sum = 0.0f;
    for (Index i = own.first; i < own.end(); i += lanes) {
      const Pack parameter = Pack::load(&parameters_[i]),
                 pull = flushed(parameter * decays_[i / lanes]);
      sum = fma(pull, parameter, sum);
      Pack gradient = pull * alpha;
      for (Index part = 0; part < parts; ++part)
        gradient = gradient + Pack::load(&gradients_[part][i]);
      visit(i, flushed(gradient * inverse));
    }
    squares[task] = sum.sum();
  });
  return alpha_ * RowVector::Map(squares, tasks).sum() / 2 / rows;
}

double Trainer::step(Index rows, double rate) {
  float *const parameters = parameters_.data(), *const velocities = velocities_.data();
  ++steps_;
  if (options_.solver == NetworkSolver::sgd) {
    const Pack momentum = static_cast<float>(options_.momentum), length = static_cast<float>(-rate);
    return for_each_gradient(rows, [=, nesterov = options_.nesterov](Index i, Pack gradient) {
      const Pack velocity = flushed(fma(Pack::load(velocities + i), momentum, gradient * length));
      velocity.store(velocities + i);
      (nesterov ? fma(velocity, momentum, gradient * length) : velocity).add_to(parameters + i);
    });
  }
  const Pack length = static_cast<float>(-rate * std::sqrt(1 - std::pow(options_.beta_2, steps_)) /
                                         (1 - std::pow(options_.beta_1, steps_)));
  const Pack first = static_cast<float>(1 - options_.beta_1),
             second = static_cast<float>(1 - options_.beta_2);
  const Pack least = static_cast<float>(options_.epsilon);
  return for_each_gradient(rows, [=, squares = squares_.data()](Index i, Pack gradient) {
    Pack velocity = Pack::load(velocities + i), square = Pack::load(squares + i);
    (velocity = flushed(fma(gradient - velocity, first, velocity))).store(velocities + i);
    (square = fma(fma(gradient, gradient, 1e-30f) - square, second, square)).store(squares + i);
    (length * velocity / (sqrt(square) + least)).add_to(parameters + i);
  });
}

double Trainer::run_pass(const std::vector<Index>& rows, double rate, Random& random) {
  double total = 0;
  for_each_block({0, std::ssize(rows)}, options_.batch_size, [&](Range batch) {
    if (!std::isfinite(total)) return;
    const double entropy = differentiate({&rows[batch.first], batch.count}, random);
    const double loss = entropy / batch.count + step(batch.count, rate);
    if (std::isinf(first_loss_)) first_loss_ = loss;
    total += loss * batch.count;
  });
  return total / rows.size();
}

Convergence Trainer::run_lbfgs(const std::vector<Index>& rows, Vector& losses) {
  const Index count = std::ssize(rows), size = layers_.size();
  auto cells = Eigen::RowVectorXf::Map(parameters_.data(), size);
  const auto evaluate = [&](const RowVector& x) {
    Random unused(0);
    cells = x.cast<float>();
    Eigen::RowVectorXf gradient(size);
    double value = differentiate({rows.data(), count}, unused) / count;
    value += for_each_gradient(count, [&](Index i, Pack own) { own.store(&gradient[i]); });
    if (!std::isfinite(value + gradient.sum())) value = infinity, gradient.setZero();
    return Evaluation{value, 1e-7 * std::min(value, 1.0), gradient.cast<double>(),
                      RowVector::Ones(size)};
  };
  WholeLoss loss(evaluate, options_, losses);
  RowVector x = cells.cast<double>();
  const RowVector bound = RowVector::Constant(size, infinity);
  const Convergence status = minimize(loss, x, -bound, bound, options_.max_iter);
  cells = x.cast<float>();
  return status;
}

double Trainer::accuracy(const std::vector<Index>& rows) const {
  constexpr Index tile_size = Layers<float>::tile_size;
  const RowSet all(rows.data(), std::ssize(rows));
  std::vector<std::int32_t> choices(rows.size(), -1);
  parallel_blocks(all.count, tile_size, layers_.cycles_per_row(), [&](Range part) {
    layers_.score(parameters_.data(), lesson_.data, all.part(part), [&](Padded<float> scores) {
      find_tops<float>(scores, lesson_.labels.classes(), part.count, scores.data,
                       &choices[part.first]);
    });
  });
  double right = 0, total = 0;
  for (Index i = 0; i < all.count; ++i) {
    total += weight_of(lesson_.weights, rows[i]);
    right += weight_of(lesson_.weights, rows[i]) * (choices[i] == lesson_.labels[rows[i]]);
  }
  return right / total;
}

void Trainer::store(Network& model) const {
  model.parameters = layers_.unpadded(parameters_);
  if (steps_ == 0) return;
  model.training.velocities = layers_.unpadded(velocities_);
  model.training.squares = layers_.unpadded(squares_);
  model.training.steps = steps_;
}

}  // namespace covary
