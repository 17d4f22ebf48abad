#include "chunks/messages.hpp"
#include "covary/prepare.hpp"
#include "numeric/moments.hpp"
#include "prepare/cells.hpp"

namespace covary {

struct StandardScaler::Scorer {
  Vector center;
  Origin forward;
  Origin backward;
};

const StandardScaler::Scorer& StandardScaler::scorer() const {
  return scorer_.get([&] {
    if (mean.empty()) fail({"the scaler is not fitted"});
    const Vector zeros(n_features()), sizes = with_std ? scale() : Vector(n_features(), 1);
    const Vector& center = with_mean ? mean : zeros;
    return Scorer{center, Origin(center, to_vector(as_eigen(sizes).cwiseInverse())),
                  Origin(zeros, sizes)};
  });
}

Vector StandardScaler::scale() const {
  return to_vector((as_eigen(variances).array() > 0).select(as_eigen(variances).cwiseSqrt(), 1.0));
}

void StandardScaler::transform(const DataView& data, const OutputView& out) const {
  const Origin& origin = scorer().forward;
  check_columns(data, n_features());
  check_output(out, data.rows(), n_features());
  for_each_lane_tile(data, origin, 0,
                     [&]<class T>(Range rows, Padded<T> tile) { store_lanes<T>(tile, rows, out); });
}

void StandardScaler::inverse_transform(const DataView& data, const OutputView& out) const {
  const Scorer& own = scorer();
  check_columns(data, n_features());
  check_output(out, data.rows(), n_features());
  for_each_lane_tile(data, own.backward, 0, [&]<class T>(Range rows, Padded<T> tile) {
    for (Index j = 0; j < n_features(); ++j) {
      for (Index i = 0; i < tile.stride; ++i) tile.row(j)[i] += static_cast<T>(own.center[j]);
    }
    if (has_infinity(tile.data, n_features() * tile.stride)) fail_infinite(data);
    store_lanes<T>(tile, rows, out);
  });
}

void StandardScaler::validate() const {
  require_intact(!mean.empty() && variances.size() == mean.size() &&
                     weights.size() == mean.size() && (as_eigen(weights).array() >= 0).all(),
                 "moments");
}

StandardScaler fit_standard_scaler(const DataView& data, const ScalerOptions& options,
                                   Weights weights) {
  check_training_data(data, weights);
  check_some_weight(weights);
  const ObservedMoments found = observed_moments(data, weights, true);
  StandardScaler model;
  model.weights = to_vector(found.weights);
  model.mean = to_vector(found.means);
  model.variances = to_vector(found.variances);
  model.with_mean = options.with_mean;
  model.with_std = options.with_std;
  return model;
}

StandardScaler merge(const StandardScaler& first, const StandardScaler& second) {
  StandardScaler result = second;
  if (!first.mean.empty() && first.n_features() != second.n_features()) {
    fail({"X has ", second.n_features(), " columns, but the scaler has ", first.n_features()});
  }
  for (Index j = 0; j < first.n_features(); ++j) {
    if (first.weights[j] == 0) continue;
    const double share = second.weights[j] / (result.weights[j] += first.weights[j]);
    const double gap = share > 0 ? second.mean[j] - first.mean[j] : 0;
    result.mean[j] = first.mean[j] + share * gap;
    result.variances[j] =
        (1 - share) * (first.variances[j] + share * gap * gap) + share * second.variances[j];
    if (std::isinf(result.variances[j])) fail({"the variance of column ", j, " overflows"});
  }
  return result;
}

StandardScaler fit_standard_scaler(const Chunks& chunks, const ScalerOptions& options) {
  StandardScaler model = ask(chunks, {.task = Question::column_moments}).columns;
  model.with_mean = options.with_mean;
  model.with_std = options.with_std;
  return model;
}

}  // namespace covary
