#include "classify/qda/covariances.hpp"

#include "base/checks.hpp"

namespace covary {

ClassCovariances::ClassCovariances(const Qda& model, const QdaOptions& options)
    : model_(model),
      options_(options),
      count_per_weight_(observations(as_eigen(model.weights).sum(), model.rows) /
                        as_eigen(model.weights).sum()),
      plain_{as_eigen(model.weights) * count_per_weight_, as_eigen(model.means),
             as_eigen(model.spreads)},
      pooled_scatter_(plain_.pooled() * plain_.weights.sum()),
      freedom_(plain_.weights.sum() - (plain_.weights.array() > 0).count()) {}

ClassCovariances::Blend ClassCovariances::blend(Index k, double fewer_own, double fewer) const {
  constexpr double least_freedom = 1e-9;
  const auto over = [](double share, double freedom) {
    return freedom > least_freedom ? share / freedom : 0;
  };
  const double kept = (1 - options_.reg_param) * (1 - model_.shrinkage[k]);
  return {over(kept * (1 - options_.pooling), size(k) - 1 - fewer_own),
          over(kept * options_.pooling, freedom_ - fewer)};
}

RowMatrix ClassCovariances::covariance(Index k, Blend blend) const {
  RowMatrix result = blend.own * size(k) * plain_.covariance(k) + blend.pooled * pooled_scatter_;
  const double own_share = size(k) > 1 ? (1 - options_.pooling) * size(k) / (size(k) - 1) : 0;
  const double pooled_share = freedom_ > 0 ? options_.pooling / freedom_ : 0;
  RowVector target =
      own_share * plain_.variances(k) + pooled_share * pooled_scatter_.diagonal().transpose();
  if (options_.ledoit_wolf) {
    // A column that is constant in this class borrows from the others.
    target = (target.array() > 0).select(target, pooled_scatter_.diagonal().transpose() / freedom_);
  } else {
    target.setConstant(target.mean());
  }
  result.diagonal().array() +=
      (1 - options_.reg_param) * model_.shrinkage[k] * target.array() + options_.reg_param;
  return result;
}

RowMatrix ClassCovariances::checked_root(Index k, const RowMatrix& covariance,
                                         std::string_view when) const {
  const Index cols = covariance.cols();
  Eigen::Array<bool, 1, Eigen::Dynamic> dependent = covariance.diagonal().transpose().array() <= 0;
  const bool has_constant = dependent.any();
  auto root = has_constant ? std::nullopt : inverse_root(covariance, dependent.data());
  for (Index j = 0; root && j < cols; ++j) {
    dependent[j] = (*root)(j, j) * std::sqrt(covariance(j, j)) * options_.tol >= 1;
  }
  if (root && !dependent.any()) return std::move(*root);
  const std::string_view advice = "; set pooling, shrinkage or reg_param";
  if (size(k) <= cols + !when.empty()) {
    fail(ErrorKind::degenerate, {"the covariance of class ", k, " is singular", when, ": it has ",
                                 size(k), " sample(s) for ", cols, " columns", advice});
  }
  fail(ErrorKind::degenerate,
       {"the covariance of class ", k, " is singular", when, ": column ",
        std::find(dependent.data(), dependent.data() + cols - 1, true) - dependent.data(),
        has_constant ? " is constant there" : " follows there from the columns before it", advice});
}

}  // namespace covary
