#include "numeric/gaussian/gaussians.hpp"

#include <cmath>

#include "base/scratch.hpp"
#include "numeric/cholesky.hpp"

namespace covary {
namespace {

/// Of a column's variance: what the earlier columns leave is then no more than rounding.
constexpr double least_pivot = 1e-10;

/// Column by column and in place, where the blocked factorisation would take longer to set up.
std::optional<RowMatrix> small_inverse_root(const Eigen::Ref<const RowMatrix>& covariance,
                                            double least, bool* dependent) {
  const Index size = covariance.rows();
  RowMatrix root = RowMatrix::Zero(size, size);
  const Scratch<double> along(size);
  bool is_regular = true;
  for (Index j = 0; j < size; ++j) {
    double pivot = covariance(j, j);
    for (Index i = 0; i < j; ++i) {
      along[i] = 0;
      for (Index m = 0; m <= i; ++m) along[i] += root(m, i) * covariance(j, m);
      pivot -= along[i] * along[i];
    }
    if (!(pivot > least * covariance(j, j) && pivot < infinity)) {
      if (dependent) dependent[j] = true;
      is_regular = false;
      continue;
    }
    root(j, j) = 1 / std::sqrt(pivot);
    for (Index m = 0; m < j; ++m) {
      double sum = 0;
      for (Index i = m; i < j; ++i) sum -= root(m, i) * along[i];
      root(m, j) = sum * root(j, j);
    }
  }
  return is_regular ? std::optional(std::move(root)) : std::nullopt;
}

}  // namespace

RowMatrix Gaussians::pooled() const {
  RowMatrix result = large_copy(RowMatrix::Zero(side(), cols()));
  const double total = weights.sum();
  for (Index k = 0; k < count(); ++k) result += weights[k] / total * covariance(k);
  return result;
}

RowVector Gaussians::pooled_variances() const {
  RowVector result = RowVector::Zero(cols());
  const double total = weights.sum();
  for (Index k = 0; k < count(); ++k) result += weights[k] / total * variances(k);
  return result;
}

Gaussians Gaussians::diagonal() const {
  Gaussians result{weights, means, RowMatrix(count(), cols())};
  for (Index k = 0; k < count(); ++k) result.covariances.row(k) = variances(k);
  return result;
}

Gaussians Gaussians::chosen(const std::vector<Index>& components) const {
  const Index size = std::ssize(components);
  Gaussians result{RowVector(size), RowMatrix(size, cols()), RowMatrix(size * side(), cols())};
  for (Index i = 0; i < size; ++i) {
    result.weights[i] = weights[components[i]];
    result.means.row(i) = means.row(components[i]);
    result.covariance(i) = covariance(components[i]);
  }
  return result;
}

Gaussians Gaussians::with(const Gaussians& other) const {
  const Index size = count() + other.count();
  Gaussians result{RowVector(size), RowMatrix(size, cols()), RowMatrix(size * side(), cols())};
  result.weights << weights, other.weights;
  result.means << means, other.means;
  result.covariances << covariances, other.covariances;
  return result;
}

void Gaussians::absorb(Index kept, Index other) {
  if (weights[other] == 0) return;
  const double share = weights[other] / (weights[kept] += weights[other]);
  const RowVector gap = means.row(other) - means.row(kept);
  means.row(kept) += share * gap;
  covariance(kept) = (1 - share) * covariance(kept) + share * covariance(other);
  if (is_diagonal()) {
    covariance(kept) += share * (1 - share) * gap.cwiseAbs2();
  } else {
    for (Index j = 0; j < cols(); ++j) {
      covariance(kept).row(j) += share * (1 - share) * (gap[j] * gap);
    }
  }
}

Gaussians Gaussians::split(Index k, const RowVector& direction) const {
  constexpr double half_mean = 0.8;  // Of the half of a standard normal.
  RowVector shift = is_diagonal() ? RowVector(direction.cwiseProduct(variances(k)))
                                  : RowVector(product(direction, covariance(k)));
  const double square = shift.dot(direction);
  shift *= square > 0 ? half_mean / std::sqrt(square) : 0;
  Gaussians half = chosen({k});
  half.weights /= 2;
  for (Index j = 0; j < cols(); ++j) {
    if (is_diagonal()) {
      half.covariances(0, j) -= shift[j] * shift[j];
    } else {
      half.covariances.row(j) -= shift[j] * shift;
    }
  }
  Gaussians result = with(half);
  result.weights[k] = half.weights[0];
  result.covariance(k) = half.covariances;
  result.means.row(k) -= shift;
  result.means.row(count()) += shift;
  return result;
}

std::optional<RowMatrix> inverse_root(const Eigen::Ref<const RowMatrix>& covariance,
                                      bool* dependent) {
  constexpr Index most_small = 16;
  const Index cols = covariance.cols();
  if (covariance.rows() == 1) {
    if (!(covariance.array() > 0 && covariance.array() < infinity).all()) return std::nullopt;
    return covariance.cwiseSqrt().cwiseInverse();
  }
  const double least = dependent ? least_pivot : 0;
  if (cols <= most_small) return small_inverse_root(covariance, least, dependent);
  const RowVector factors = covariance.diagonal().cwiseSqrt().cwiseInverse();
  const auto cholesky = Cholesky::of(scaled(to_matrix(covariance), factors), 0, least);
  bool is_regular = cholesky.has_value();
  for (Index j = 0; j < cols; ++j) {
    if (cholesky && !cholesky->is_dependent(j)) continue;
    if (dependent) dependent[j] = true;
    is_regular = false;
  }
  if (!is_regular) return std::nullopt;
  RowMatrix root = cholesky->inverse_upper();
  for (Index j = 0; j < cols; ++j) root.row(j) *= factors[j];
  return root;
}

double log_determinant(const Eigen::Ref<const RowMatrix>& root) {
  double fraction = 1;
  Index twos = 0;
  for (Index j = 0; j < root.cols(); ++j) {
    int exponent;
    fraction = std::frexp(fraction * root(root.rows() > 1 ? j : 0, j), &exponent);
    twos += exponent;
  }
  return -2 * (std::log(fraction) + twos * std::log(2.0));
}

RowMatrix inverse_from(const Eigen::Ref<const RowMatrix>& root) {
  return root.rows() == 1 ? RowMatrix(root.cwiseAbs2()) : product(root, root.transpose());
}

std::optional<RowMatrix> inverse_roots(const Gaussians& gaussians) {
  RowMatrix roots = large_matrix(gaussians.covariances.rows(), gaussians.cols());
  for (Index k = 0; k < gaussians.count(); ++k) {
    const auto root = inverse_root(gaussians.covariance(k));
    if (!root) return std::nullopt;
    roots.middleRows(k * gaussians.side(), gaussians.side()) = *root;
  }
  return roots;
}

}  // namespace covary
