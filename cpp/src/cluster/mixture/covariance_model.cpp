#include "cluster/mixture/covariance_model.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "cluster/mixture/common_axes.hpp"
#include "numeric/eigen/symmetric.hpp"

namespace covary {
namespace {

constexpr double inner_tol = 1e-9;  // Of a volume's ratio, or of an axis' angle.

double geometric_mean(const Eigen::Ref<const RowVector>& values) {
  return std::exp(-log_determinant(values) / (2 * values.size()));
}

/// Whether the volumes have settled, as they become `next`.
bool settle(RowVector& volumes, const RowVector& next) {
  const auto ratios = next.array() / volumes.array();
  const bool is_settled = ratios.maxCoeff() < ratios.minCoeff() * (1 + inner_tol);
  volumes = next;
  return is_settled;
}

/// An eigenvalue under the rounding of the greatest may have come out negative.
void make_positive(Eigen::Ref<RowVector> values) {
  values = values.cwiseMax(values.maxCoeff() * epsilon / 64);
}

RowMatrix from_axes(const RowMatrix& axes, const Eigen::Ref<const RowVector>& variances) {
  const RowMatrix root = variances.cwiseSqrt().asDiagonal() * axes;
  return product(root.transpose(), root);
}

}  // namespace

CovarianceModel::CovarianceModel(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) fail({"there is no covariance model '", name, "'"});
  name_ = *found;
}

Index CovarianceModel::parameters(Index count, Index cols, bool equal_proportions) const {
  const auto copies = [&](int part) { return name_[part] == 'V' ? count : name_[part] == 'E'; };
  return (equal_proportions ? 0 : count - 1) + count * cols + copies(0) + copies(1) * (cols - 1) +
         copies(2) * cols * (cols - 1) / 2;
}

void CovarianceModel::constrain(Gaussians& groups) {
  if (groups.is_diagonal()) return constrain_variances(groups.covariances, groups.weights);
  if (name_ == "VVV" || groups.count() == 1) return;
  if (name_ == "EEE") {
    const RowMatrix pooled = groups.pooled();
    for (Index k = 0; k < groups.count(); ++k) groups.covariance(k) = pooled;
  } else if (name_ == "VEE") {
    share_shape_and_axes(groups);
  } else if (name_ == "EVV") {
    share_volume(groups);
  } else if (name_[2] == 'E') {
    share_axes(groups);
  } else {
    share_eigenvalues(groups);
  }
}

void CovarianceModel::constrain_variances(Eigen::Ref<RowMatrix> variances,
                                          const RowVector& weights) {
  const Index count = variances.rows();
  const double total = weights.sum();
  if (name_[1] == 'I') {
    for (auto row : variances.rowwise()) row.setConstant(row.mean());
  }
  if (name_[0] == 'E' && name_[1] == 'V') {
    double volume = 0;
    for (Index k = 0; k < count; ++k) {
      const double own = geometric_mean(variances.row(k));
      variances.row(k) /= own;
      volume += weights[k] / total * own;
    }
    variances *= volume;
  } else if (name_[0] == 'E') {
    const RowVector pooled = weights.lazyProduct(variances) / total;
    variances.rowwise() = pooled;
  } else if (name_[1] == 'E') {
    const Index steps = volumes_.size() == 0 ? 1000 : 5;
    if (volumes_.size() == 0) volumes_.setOnes(count);
    RowVector shape(variances.cols()), next(count);
    for (Index step = 0; step < steps; ++step) {
      shape.setZero();
      for (Index k = 0; k < count; ++k)
        shape += weights[k] / total / volumes_[k] * variances.row(k);
      for (Index k = 0; k < count; ++k) next[k] = variances.row(k).cwiseQuotient(shape).mean();
      if (settle(volumes_, next)) break;
    }
    for (Index k = 0; k < count; ++k) variances.row(k) = volumes_[k] * shape;
  }
}

void CovarianceModel::share_shape_and_axes(Gaussians& groups) {
  const Index count = groups.count(), steps = volumes_.size() == 0 ? 1000 : 2;
  if (volumes_.size() == 0) volumes_.setOnes(count);
  const RowVector shares = groups.weights / groups.weights.sum();
  RowMatrix shared(groups.cols(), groups.cols());
  RowVector next(count);
  for (Index step = 0; step < steps; ++step) {
    shared.setZero();
    for (Index k = 0; k < count; ++k) shared += shares[k] / volumes_[k] * groups.covariance(k);
    const auto root = inverse_root(shared);
    if (!root) break;
    const RowMatrix inverse = inverse_from(*root);
    for (Index k = 0; k < count; ++k) {
      next[k] = std::max(groups.covariance(k).cwiseProduct(inverse).sum() / groups.cols(), 1e-60);
    }
    if (settle(volumes_, next)) break;
  }
  for (Index k = 0; k < count; ++k) groups.covariance(k) = volumes_[k] * shared;
}

void CovarianceModel::share_volume(Gaussians& groups) const {
  RowVector volumes(groups.count());
  for (Index k = 0; k < groups.count(); ++k) {
    const auto root = inverse_root(groups.covariance(k));
    if (!root) return;  // It has collapsed, which the caller is about to find.
    volumes[k] = std::exp(log_determinant(*root) / groups.cols());
  }
  const double volume = volumes.dot(groups.weights / groups.weights.sum());
  for (Index k = 0; k < groups.count(); ++k) groups.covariance(k) *= volume / volumes[k];
}

/// Alternates between the variances along the axes, and a sweep of rotations that suit those.
void CovarianceModel::share_axes(Gaussians& groups) {
  const bool is_first = axes_.size() == 0;
  if (is_first) axes_ = symmetric_eigen(view(groups.pooled())).vectors;
  const Index sweeps = is_first ? 2 + 20'000 / (groups.cols() * groups.cols()) : 1;
  CommonAxes common(groups, axes_);
  RowMatrix variances;
  for (Index sweep = 0;; ++sweep) {
    variances = common.variances();
    for (Index k = 0; k < groups.count(); ++k) make_positive(variances.row(k));
    constrain_variances(variances, groups.weights);
    if (sweep >= sweeps) break;
    if (common.sweep(groups.weights.asDiagonal() * variances.cwiseInverse()) < inner_tol) {
      sweep = sweeps;
    }
  }
  for (Index k = 0; k < groups.count(); ++k)
    groups.covariance(k) = from_axes(axes_, variances.row(k));
}

void CovarianceModel::share_eigenvalues(Gaussians& groups) {
  const Index count = groups.count();
  std::vector<RowMatrix> axes(count);
  RowMatrix variances(count, groups.cols());
  parallel_for(count, count * symmetric_eigen_cycles(groups.cols()), [&](Index k) {
    Eigenpairs pairs = symmetric_eigen(view(groups.covariance(k)));
    make_positive(pairs.values);
    variances.row(k) = pairs.values;
    axes[k] = std::move(pairs.vectors);
  });
  constrain_variances(variances, groups.weights);
  for (Index k = 0; k < count; ++k) groups.covariance(k) = from_axes(axes[k], variances.row(k));
}

}  // namespace covary
