#include "reduce/neighborhood/local_weights.hpp"

#include <cmath>

#include "numeric/eigen/symmetric.hpp"

namespace covary {
namespace {

Eigenpairs spectrum_of(const RowMatrix& gram) {
  Eigenpairs pairs = symmetric_eigen(view(gram));
  pairs.values = (pairs.values.array() > 1e-13).select(pairs.values, 0);
  return pairs;
}

}  // namespace

LocalWeights::LocalWeights(const TrainingSet& set, double reg)
    : objects_(set.objects()),
      table_(Measure(objects_.space).takes_root ? nullptr : &set.table()),
      reg_(reg) {}

RowMatrix LocalWeights::gram(const Neighbors& neighbors, Index row) const {
  const Index count = neighbors.starts[row + 1] - neighbors.starts[row];
  RowMatrix result(count, count);
  fill_gram(neighbors, row, result);
  return result;
}

void LocalWeights::fill_gram(const Neighbors& neighbors, Index row,
                             Eigen::Ref<RowMatrix> result) const {
  const Index first = neighbors.starts[row], count = neighbors.starts[row + 1] - first;
  const std::int32_t* const list = &neighbors.indices[first];
  const Eigen::Map<const RowVector> lengths(&neighbors.distances[first], count);
  const double factor = 1 / lengths.maxCoeff(), unit = std::pow(objects_.space.unit * factor, 2);
  const auto rows = as_eigen(objects_.rows);
  for (Index i = 0; i < count; ++i) {
    result(i, i) = std::pow(lengths[i] * factor, 2);
    for (Index j = 0; j < i; ++j) {
      const double between = table_ ? std::pow(table_->at(list[i], list[j]) * factor, 2)
                                    : unit * (rows.row(list[i]) - rows.row(list[j])).squaredNorm();
      result(i, j) = result(j, i) = (result(i, i) + result(j, j) - between) / 2;
    }
  }
  if (table_) {
    const Eigenpairs pairs = spectrum_of(result);
    result =
        product(pairs.vectors.transpose(), RowMatrix(pairs.values.asDiagonal() * pairs.vectors));
  }
  result *= 1 / result.trace();
}

RowVector LocalWeights::best(RowMatrix gram) const {
  RowVector weights(gram.rows());
  find_best(gram, weights);
  return weights;
}

/// Gaussian elimination, which a positive definite matrix needs no pivoting for.
void LocalWeights::find_best(Eigen::Ref<RowMatrix> gram, Eigen::Ref<RowVector> weights) const {
  constexpr double least_ridge = 1e-13;
  const Index count = gram.rows();
  const double ridge = std::max(reg_, least_ridge);
  weights.setOnes();
  for (Index i = 0; i < count; ++i) {
    const double inverse = gram(i, i) = 1 / (std::max(gram(i, i), 0.0) + ridge);
    for (Index j = i + 1; j < count; ++j) {
      const double ratio = gram(i, j) * inverse;
      for (Index k = j; k < count; ++k) gram(j, k) -= ratio * gram(i, k);
      weights[j] -= ratio * weights[i];
    }
  }
  for (Index i = count - 1; i >= 0; --i) {
    for (Index j = i + 1; j < count; ++j) weights[i] -= gram(i, j) * weights[j];
    weights[i] *= gram(i, i);
  }
  weights /= weights.sum();
}

RowMatrix LocalWeights::several(const RowMatrix& gram, double ratio) const {
  const Eigenpairs pairs = spectrum_of(gram);
  const Index size = gram.rows();
  Index count = 1;
  for (; count + 1 < size; ++count) {
    const double small = pairs.values.tail(count + 1).sum();
    if (small > 0 && !(small < (1 - 1e-9) * ratio * pairs.values.head(size - count - 1).sum())) {
      break;
    }
  }
  // A reflection gives all the small vectors the same sum, and the best weights make that up to 1.
  RowMatrix rows = pairs.vectors.bottomRows(count);
  RowVector mirror = -rows.rowwise().sum();
  const double common = mirror.norm() / std::sqrt(1.0 * count);
  mirror.array() += common;
  if (mirror.norm() > 1e-12) {
    rows -= (2 / mirror.squaredNorm() * mirror.transpose()).lazyProduct(product(mirror, rows));
  }
  return rows.rowwise() + (1 - common) * best(gram);
}

double flatness_ratio(const RowMatrix& gram, Index dimensions) {
  const RowVector values = spectrum_of(gram).values;
  return values.tail(values.size() - dimensions).sum() / values.head(dimensions).sum();
}

}  // namespace covary
