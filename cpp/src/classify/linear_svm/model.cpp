#include "classify/decision.hpp"
#include "covary/linear_svc.hpp"
#include "numeric/row_map.hpp"

namespace covary {

struct LinearSvc::Scorer {
  RowMap functions;
  RowMap classes;  ///< With two, the first scores 0.
};

const LinearSvc::Scorer& LinearSvc::scorer() const {
  return scorer_.get([&] {
    if (coef.empty()) fail({"the machine is not fitted"});
    RowMatrix slopes = RowMatrix::Zero(n_classes(), n_features());
    RowVector levels = RowVector::Zero(n_classes());
    slopes.bottomRows(coef.rows()) = as_eigen(coef);
    levels.tail(coef.rows()) = as_eigen(biases);
    return Scorer{{Origin(center), as_eigen(coef), as_eigen(biases)},
                  {Origin(center), slopes, levels}};
  });
}

Vector LinearSvc::intercept() const {
  return to_vector(as_eigen(biases) - product(as_eigen(center), as_eigen(coef).transpose()));
}

void LinearSvc::decision_function(const DataView& data, const OutputView& out) const {
  scorer().functions.write(data, out);
}

void LinearSvc::judge(const DataView& data, const Verdict& verdict) const {
  if (verdict.kind != Verdict::choices || !costs.empty()) {
    fail({"a LinearSvc has no probabilities, and so no costs; use an Svc with probability"});
  }
  scorer().classes.for_each_tile(data, verdict.cycles(), verdict);
}

void LinearSvc::validate() const {
  require_intact(
      !coef.empty() && std::ssize(center) == coef.cols() && std::ssize(biases) == coef.rows(),
      "coefficients");
}

}  // namespace covary
