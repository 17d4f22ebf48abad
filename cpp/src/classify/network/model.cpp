#include "base/checks.hpp"
#include "classify/decision.hpp"
#include "classify/network/layers.hpp"

namespace covary {
namespace {

template <class T>
struct Ready {
  explicit Ready(const Network& model)
      : layers(model), parameters(layers.padded(model.parameters)) {}

  bool judge(const DataView& data, Range rows, const Verdict& verdict) const {
    return layers.score(parameters.data(), data, rows,
                        [&](Padded<T> scores) { verdict(rows, scores); });
  }

  Layers<T> layers;
  Cells<T> parameters;
};

}  // namespace

struct Network::Scorer : Ready<float>, Ready<double> {
  explicit Scorer(const Network& model) : Ready<float>(model), Ready<double>(model) {}
};

void Network::judge(const DataView& data, const Verdict& verdict) const {
  if (sizes.empty()) fail({"the network is not fitted"});
  check_columns(data, n_features());
  const Scorer& scorer = scorer_.get([&] { return Scorer(*this); });
  with_precision(data.precision(), [&]<class T>() {
    const Ready<T>& own = scorer;
    parallel_blocks(data.rows(), panel_width<T>, own.layers.cycles_per_row(), [&](Range rows) {
      // What overflows in float32 may still be fine in double.
      if (own.judge(data, rows, verdict) || scorer.Ready<double>::judge(data, rows, verdict))
        return;
      fail_not_finite(data);
    });
  });
}

Vector Network::plain_parameters() const {
  Vector result = parameters;
  if (sizes.empty()) return result;
  Eigen::Map<RowMatrix> first(result.data(), sizes[0] + 1, sizes[1]);
  first.topRows(sizes[0]).array().colwise() *= as_eigen(factors).transpose().array();
  first.row(sizes[0]) -= product(as_eigen(center), first.topRows(sizes[0]));
  return result;
}

void Network::validate() const {
  require_intact(sizes.size() >= 2 && std::ranges::min(sizes) >= 1 && sizes[0] == n_features() &&
                     factors.size() == center.size(),
                 "layers");
  double count = 0;
  for (std::size_t i = 0; i + 1 < sizes.size(); ++i) count += (sizes[i] + 1.0) * sizes[i + 1];
  const auto fits = [&](const Vector& state) { return state.empty() || state.size() == count; };
  require_intact(parameters.size() == count && fits(training.velocities) &&
                     fits(training.squares) && training.steps >= 0 && training.rows_seen >= 0,
                 "parameters");
  activation_named(activation);
  require_intact_costs(*this);
}

}  // namespace covary
