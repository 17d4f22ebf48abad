#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/correlation/correlation.hpp"
#include "numeric/missing.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;

/// With z the standardised cells, or 0 where missing, and m the mask of observed cells, the parts
/// of row i are the weighted sums of m_i m, m_i z, m_i z^2 and z_i z.
constexpr Index parts = 4;

void add_block(const DataView& data, Weights weights, const Origin& origin, Range rows,
               RowMatrix& sums) {
  const Index cols = data.cols(), width = simd::padded<double>(cols);
  const Index stride = odd_stride<double>(5 * width);
  const Scratch<double> cells(rows.count * stride);
  const Padded<double> tile{cells.data(), stride};
  load_rows<double>(data, rows, {0, cols}, origin, tile.at(0, 4 * width));
  for (Index i = 0; i < rows.count; ++i) {
    const Pack weight = weight_of(weights, rows.first + i);
    for (double* cell = tile.row(i); cell < tile.row(i) + width; cell += simd::lanes<double>) {
      const Pack raw = Pack::load(cell + 4 * width), seen = is_observed(raw), z = seen & raw;
      (seen & weight).store(cell);
      (weight * z).store(cell + width);
      (weight * z * z).store(cell + 2 * width);
      (seen & Pack(1.0)).store(cell + 3 * width);
      z.store(cell + 4 * width);
    }
  }
  const auto part = [&](Index index, Index count) {
    return tile.at(0, index * width).view(rows.count, count);
  };
  multiply(part(3, cols).transposed(), part(0, 3 * width), view(sums.leftCols(3 * width)),
           Update::add);
  multiply(part(4, cols).transposed(), part(1, width), view(sums.rightCols(width)), Update::add);
}

}  // namespace

double harmonic_mean_count(const RowMatrix& pair_weights, const ObservedMoments& columns) {
  double pairs = 0, sum = 0;
  for (Index i = 0; i < pair_weights.rows(); ++i) {
    for (Index j = 0; j < i; ++j) {
      if (columns.variances[i] == 0 || columns.variances[j] == 0) continue;
      if (pair_weights(i, j) / columns.total_weight * columns.n_samples < 1.5) {
        fail(ErrorKind::degenerate,
             {"column ", j, " and column ", i, " have no correlation, because ",
              "fewer than 2 rows have both; drop one, or use ProbabilisticPCA"});
      }
      sum += columns.total_weight / pair_weights(i, j);
      ++pairs;
    }
  }
  return columns.n_samples * (pairs > 0 ? pairs / sum : 1);
}

PairCorrelations pairwise_correlations(const DataView& data, Weights weights,
                                       const ObservedMoments& columns) {
  constexpr Index block_rows = 96;
  const Index cols = data.cols(), width = simd::padded<double>(cols);
  const double cycles = data.rows() * (width + product_cycles<double>(1.0 * parts * cols * width));
  const Index chunks = task_count(cycles, std::min<Index>(16, data.rows() / (8 * parts * cols)));
  require_memory(8.0 * (parts * chunks + 4) * cols * width, "the pairwise correlations",
                 "use fewer columns, or ProbabilisticPCA");
  const Origin origin(to_vector(columns.means), to_vector(standardizing(columns.variances)));
  std::vector<RowMatrix> totals(chunks);
  parallel_for(chunks, cycles, [&](Index chunk) {
    totals[chunk].setZero(cols, parts * width);
    for_each_block(share(data.rows(), chunks, chunk), block_rows,
                   [&](Range rows) { add_block(data, weights, origin, rows, totals[chunk]); });
  });
  RowMatrix& sums = totals[0];
  for (Index chunk = 1; chunk < chunks; ++chunk) sums += totals[chunk];

  const double n_samples = harmonic_mean_count(sums.leftCols(cols), columns);
  // Of column j, in the rows that have column i. If it is constant there, the correlation is 0.
  const auto mean = [&](Index i, Index j) { return sums(i, width + j) / sums(i, j); };
  const auto variance = [&](Index i, Index j) {
    const double square = sums(i, 2 * width + j) / sums(i, j);
    const double found = square - mean(i, j) * mean(i, j);
    return found > 1e-12 * square ? found : infinity;
  };
  Matrix result(cols, cols);
  for (Index i = 0; i < cols; ++i) {
    if (columns.variances[i] == 0) continue;
    result(i, i) = 1;
    for (Index j = 0; j < i; ++j) {
      if (columns.variances[j] == 0) continue;
      const double covariance = sums(i, 3 * width + j) / sums(i, j) - mean(i, j) * mean(j, i);
      result(i, j) = result(j, i) =
          std::clamp(covariance / std::sqrt(variance(i, j) * variance(j, i)), -1.0, 1.0);
    }
  }
  return {std::move(result), n_samples};
}

}  // namespace covary
