#include <numbers>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "classify/decision.hpp"
#include "covary/qda.hpp"
#include "numeric/eigen/symmetric.hpp"
#include "numeric/gaussian/density.hpp"

namespace covary {
namespace {

Eigenpairs spectrum_of(const Qda& model, Index k) {
  check_ready(model.unready);
  const Index cols = model.n_features();
  return symmetric_eigen(model.covariances.view().block(k * cols, 0, cols, cols));
}

}  // namespace

struct Qda::Scorer {
  Density density;
  RowVector offsets;  ///< From its logs to those of `decision_function`.

  template <class Finish>
  void for_each_tile(const DataView& data, Finish finish) const {
    density.for_each_tile(data, [&](Range rows, Padded<double> scores, bool has_gaps) {
      if (has_gaps) fail_not_finite(data);
      for (Index k = 0; k < offsets.size(); ++k) {
        RowVector::Map(scores.row(k), scores.stride).array() += offsets[k];
      }
      finish(rows, scores);
    });
  }
};

const Qda::Scorer& Qda::scorer() const {
  return scorer_.get([&] {
    check_ready(unready);
    // A class that cannot occur must not pull the centre, around which rows are scored.
    const RowVector shares = as_eigen(priors).cwiseMax(1e-100);
    const Gaussians classes{shares, as_eigen(means), as_eigen(covariances)};
    auto roots = inverse_roots(classes);
    require_intact(roots.has_value(), "covariances");
    RowVector offsets(n_classes());
    for (Index k = 0; k < n_classes(); ++k) {
      offsets[k] =
          std::log(priors[k] / shares[k]) + n_features() * std::log(2 * std::numbers::pi) / 2;
    }
    return Scorer{{classes, std::move(*roots)}, std::move(offsets)};
  });
}

Matrix Qda::axes() const {
  Matrix result(n_classes() * n_features(), n_features());
  for (Index k = 0; k < n_classes(); ++k) {
    auto own = as_eigen(result).middleRows(k * n_features(), n_features());
    own = spectrum_of(*this, k).vectors;
    for (auto axis : own.rowwise()) axis *= sign_of_largest(axis);
  }
  return result;
}

Matrix Qda::axis_variances() const {
  Matrix result(n_classes(), n_features());
  for (Index k = 0; k < n_classes(); ++k) as_eigen(result).row(k) = spectrum_of(*this, k).values;
  return result;
}

void Qda::judge(const DataView& data, const Verdict& verdict) const {
  scorer().for_each_tile(data, verdict);
}

void Qda::decision_function(const DataView& data, const OutputView& out) const {
  check_output(out, data.rows(), n_classes() == 2 ? 1 : n_classes());
  scorer().for_each_tile(data, [&](Range rows, Padded<double> scores) {
    for (Index i = 0; i < rows.count && n_classes() == 2; ++i) {
      scores.data[i] = scores.row(1)[i] - scores.data[i];
    }
    store_lanes<double>(scores, rows, out);
  });
}

void Qda::validate() const {
  const Index classes = n_classes(), cols = n_features();
  const auto is_stack = [&](const Matrix& cells) {
    return cells.rows() == classes * cols && cells.cols() == cols;
  };
  require_intact(classes >= 2 && cols >= 1 && is_stack(spreads) && rows >= 0 &&
                     std::ssize(weights) == classes && (as_eigen(weights).array() >= 0).all(),
                 "sums");
  if (!unready.empty()) return;
  require_intact(std::ssize(priors) == classes && (as_eigen(priors).array() >= 0).all() &&
                     !as_eigen(priors).isZero(0) && is_stack(covariances),
                 "classes");
  require_intact_costs(*this);
  scorer();
}

}  // namespace covary
