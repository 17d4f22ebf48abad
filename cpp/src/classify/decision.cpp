#include "classify/decision.hpp"

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "covary/eigen.hpp"
#include "numeric/tiles.hpp"

namespace covary {

using simd::lanes;
using simd::Pack;

void require_intact_costs(const Classifier& model) {
  const Index side = model.costs.rows();
  require_intact(model.costs.cols() == side && (side == 0 || side == model.n_classes()), "costs");
}

template <class T>
void decide(Padded<T> scores, Index classes, Index rows, const Matrix& costs, std::int32_t* out) {
  if (costs.empty()) return find_tops<T>(scores, classes, rows, scores.data, out);
  to_probabilities(scores, classes, rows);
  const double unit = unit_factor(as_eigen(costs).cwiseAbs().maxCoeff());
  const Index stride = simd::padded<T>(rows);
  const Scratch<T> gains(classes * stride);
  for (Index predicted = 0; predicted < classes; ++predicted) {
    for (Index i = 0; i < rows; i += lanes<T>) {
      Pack<T> gain = T{0};
      for (Index truth = 0; truth < classes; ++truth) {
        const Pack<T> cost = static_cast<T>(-unit * costs(truth, predicted));
        gain = fma(cost, Pack<T>::load(scores.row(truth) + i), gain);
      }
      gain.store(&gains[predicted * stride + i]);
    }
  }
  find_tops<T>({gains.data(), stride}, classes, rows, scores.data, out);
}

template void decide(Padded<float>, Index, Index, const Matrix&, std::int32_t*);
template void decide(Padded<double>, Index, Index, const Matrix&, std::int32_t*);

template <class T>
void Verdict::operator()(Range rows, Padded<T> tile) const {
  if (kind == choices) return decide(tile, classes, rows.count, *costs, codes + rows.first);
  if (kind != scores) to_probabilities(tile, classes, rows.count, kind == log_probabilities);
  store_lanes<T>(tile, rows, *out);
}

template void Verdict::operator()(Range, Padded<float>) const;
template void Verdict::operator()(Range, Padded<double>) const;

void record(LeaveOneOut& result, Range rows, Padded<double> scores, const Matrix& costs) {
  const Index classes = result.probabilities.cols();
  const Scratch<double> copy(classes * scores.stride);
  std::copy_n(scores.data, classes * scores.stride, copy.data());
  decide<double>({copy.data(), scores.stride}, classes, rows.count, costs,
                 &result.predictions[rows.first]);
  to_probabilities(scores, classes, rows.count);
  store_lanes<double>(scores, rows, result.probabilities);
}

void Classifier::predict(const DataView& data, std::span<std::int32_t> out) const {
  check_output(out.size(), data.rows());
  judge(data, {Verdict::choices, n_classes(), nullptr, out.data(), &costs});
}

void Classifier::predict_proba(const DataView& data, const OutputView& out) const {
  check_output(out, data.rows(), n_classes());
  judge(data, {Verdict::probabilities, n_classes(), &out});
}

void Classifier::predict_log_proba(const DataView& data, const OutputView& out) const {
  check_output(out, data.rows(), n_classes());
  judge(data, {Verdict::log_probabilities, n_classes(), &out});
}

}  // namespace covary
