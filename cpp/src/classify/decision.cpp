#include "classify/decision.hpp"

#include <cmath>
#include <limits>

#include "base/checks.hpp"
#include "covary/eigen.hpp"
#include "numeric/tiles.hpp"

namespace covary {

using simd::lanes;
using simd::Pack;

void check_priors(const Vector& priors, Index classes) {
  if (priors.empty()) return;
  if (std::ssize(priors) != classes) {
    fail({"priors has ", priors.size(), " entries, but there are ", classes, " classes"});
  }
  for (const double prior : priors) check_at_least("each of priors", prior, 0);
  if (as_eigen(priors).isZero(0)) fail({"priors are all zero; at least one must be positive"});
}

void check_costs(const Matrix& costs, Index classes) {
  if (costs.rows() == 0) return;
  if (costs.rows() != classes || costs.cols() != classes) {
    fail({"costs is ", costs.rows(), " x ", costs.cols(), ", but must be ", classes, " x ", classes,
          ": a row for each true class and a column for each prediction"});
  }
  check_finite(costs, "costs");
}

Vector effective_priors(const Vector& priors, const Vector& class_weights) {
  Eigen::RowVectorXd result = (as_eigen(class_weights).array() > 0)
                                  .select(as_eigen(priors.empty() ? class_weights : priors), 0);
  if (result.isZero(0)) fail(ErrorKind::degenerate, {"no class with a positive prior has a row"});
  result /= result.maxCoeff();
  return to_vector(result / result.sum());
}

template <class T>
void to_probabilities(Padded<T> scores, Index classes, Index rows, bool logarithms) {
  const Pack<T> least_exponent = std::log(std::numeric_limits<T>::min()) + 1;
  for (Index i = 0; i < rows; i += lanes<T>) {
    Pack<T> top = Pack<T>::load(scores.data + i), total = T{0};
    for (Index j = 1; j < classes; ++j) top = max(top, Pack<T>::load(scores.row(j) + i));
    for (Index j = 0; j < classes; ++j) {
      const Pack<T> relative = Pack<T>::load(scores.row(j) + i) - top;
      const Pack<T> odds =
          select(relative < least_exponent, T{0}, exp(max(relative, least_exponent)));
      (logarithms ? relative : odds).store(scores.row(j) + i);
      total = total + odds;
    }
    const Pack<T> normalizer = logarithms ? log(total) : total;
    for (Index j = 0; j < classes; ++j) {
      const Pack<T> cell = Pack<T>::load(scores.row(j) + i);
      (logarithms ? cell - normalizer : cell / normalizer).store(scores.row(j) + i);
    }
  }
}

template <class T>
void decide(Padded<T> scores, Index classes, Index rows, const Matrix& costs, std::int32_t* out) {
  if (!costs.empty()) to_probabilities(scores, classes, rows);
  const double cost_unit = costs.empty() ? 1 : unit_factor(as_eigen(costs).cwiseAbs().maxCoeff());
  for (Index i = 0; i < rows; i += lanes<T>) {
    const auto gain_of = [&](Index predicted) {
      if (costs.empty()) return Pack<T>::load(scores.row(predicted) + i);
      Pack<T> gain = T{0};
      for (Index truth = 0; truth < classes; ++truth) {
        const Pack<T> cost = static_cast<T>(-cost_unit * costs(truth, predicted));
        gain = fma(cost, Pack<T>::load(scores.row(truth) + i), gain);
      }
      return gain;
    };
    Pack<T> best = gain_of(0), choice = T{0};
    for (Index j = 1; j < classes; ++j) {
      const Pack<T> gain = gain_of(j);
      choice = select(best < gain, static_cast<T>(j), choice);
      best = max(best, gain);
    }
    choice.store(scores.data + i);
  }
  for (Index i = 0; i < rows; ++i) out[i] = static_cast<std::int32_t>(scores.data[i]);
}

template void to_probabilities(Padded<float>, Index, Index, bool);
template void to_probabilities(Padded<double>, Index, Index, bool);
template void decide(Padded<float>, Index, Index, const Matrix&, std::int32_t*);
template void decide(Padded<double>, Index, Index, const Matrix&, std::int32_t*);

}  // namespace covary
