#include "classify/decision.hpp"

#include "base/checks.hpp"
#include "base/scratch.hpp"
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

}  // namespace covary
