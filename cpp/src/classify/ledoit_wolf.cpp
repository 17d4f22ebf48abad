#include "classify/ledoit_wolf.hpp"

#include <algorithm>

#include "classify/training.hpp"
#include "numeric/centred.hpp"
#include "numeric/moments.hpp"
#include "numeric/root.hpp"
#include "numeric/row_map.hpp"

namespace covary {
namespace {

/// The weighted mean of |z|^4 over the standardised rows z.
double mean_fourth_power(const DataView& data, Weights weights, RowSet rows, const Moments& moments,
                         const RowVector& factors) {
  const RowMap squared_length(Origin(moments.means.view(), to_vector(factors)),
                              RowMatrix::Zero(1, data.cols()), {}, Term::squared_difference);
  RowVector squares(simd::padded<double>(rows.count));
  parallel_blocks(rows.count, lanes_per_tile<double>(data.cols()), data.cols(), [&](Range part) {
    squared_length.apply<double>(data, rows.part(part), {&squares[part.first], 0});
  });
  double total = 0;
  for (Index i = 0; i < rows.count; ++i) {
    total += weight_of(weights, rows[i]) * squares[i] * squares[i];
  }
  return total / moments.total_weight();
}

/// The sum of the squared correlations.
double squared_norm(const Moments& moments, const RowVector& factors) {
  const RowVector to_correlation = factors / std::sqrt(moments.total_weight());
  const Matrix& cells = moments.scatter.cells;
  if (!moments.scatter.is_root) return as_eigen(scaled(cells, to_correlation)).squaredNorm();
  const RowMatrix root = as_eigen(cells) * to_correlation.asDiagonal();
  return as_eigen(cross_products(view(root.transpose()))).squaredNorm();
}

}  // namespace

LedoitWolf ledoit_wolf(const DataView& data, Weights weights, RowSet rows, const Moments& own,
                       double count_per_weight) {
  const RowVector squares = as_eigen(own.scatter.diagonal());
  const RowVector factors =
      (squares.array() > 0).select((own.total_weight() / squares.array()).sqrt(), 0);

  // The distance of the correlations from their target, and the part of it that is sampling
  // noise.
  const double trace = static_cast<double>((squares.array() > 0).count()),
               level = trace / data.cols();
  const double norm = squared_norm(own, factors), distance = norm - level * trace;
  const double noise = (mean_fourth_power(data, weights, rows, own, factors) - norm) /
                       (own.total_weight() * count_per_weight);
  const bool has_noise = noise > 64 * epsilon * norm && distance > 0;
  return {has_noise ? std::min(1.0, noise / distance) : 0, level};
}

ShrunkScatter ledoit_wolf_scatter(const DataView& data, const LabelView& labels, Weights weights,
                                  const Moments& pooled) {
  const Index cols = data.cols();
  const bool as_root = pooled.scatter.is_root;
  ShrunkScatter result{{Matrix(as_root ? data.rows() : cols, cols), as_root},
                       Vector(cols),
                       Vector(labels.classes())};
  auto shared = as_eigen(result.shared.cells);
  const auto all_members = class_members(labels, weights);
  for (Index group = 0, filled = 0; group < labels.classes(); ++group) {
    const std::vector<Index>& members = all_members[group];
    if (members.empty()) continue;
    const RowSet rows(members.data(), std::ssize(members));
    const Moments own = moments_of(data, weights, {}, Precision::float64, rows);
    const RowVector squares = as_eigen(own.scatter.diagonal());
    const auto [amount, level] = ledoit_wolf(data, weights, rows, own, pooled.count_per_weight());
    result.amounts[group] = amount;
    as_eigen(result.ridge) += amount * level * squares;
    if (as_root) {
      shared.middleRows(filled, rows.count) = std::sqrt(1 - amount) * as_eigen(own.scatter.cells);
      filled += rows.count;
    } else {
      shared += (1 - amount) * as_eigen(own.scatter.dense());
    }
  }
  if (as_root) result.shared.cells = compact_root(result.shared);
  return result;
}

}  // namespace covary
