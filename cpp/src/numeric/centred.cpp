#include "numeric/centred.hpp"

#include <cmath>
#include <vector>

#include "base/scratch.hpp"

namespace covary {
namespace {

using simd::lanes;
using simd::Pack;

/// Products of B with a few vectors, a block of rows at a time.
template <class T>
class Projector {
 public:
  /// Enough rows to pay for reading the vectors, and few enough to stay in the cache.
  static constexpr Index block_rows = 256 / sizeof(T);

  Projector(const Centred& b, const RowMatrix& vectors)
      : b_(b),
        count_(vectors.rows()),
        vectors_(RowCells<T>::Zero(b.cols(), simd::padded<T>(count_))) {
    vectors_.leftCols(count_) = vectors.transpose().cast<T>();
  }

  double cycles() const { return (1 + product_cycles<T>(vectors_.cols())) * b_.rows() * b_.cols(); }

  /// Calls `visit(block, tile, scores)` with each block of `rows` and its products.
  template <class Visit>
  void run(Range rows, Visit&& visit) const {
    const Index stride = odd_stride<T>(b_.cols()), width = vectors_.cols();
    const Scratch<T> cells(block_rows * (stride + width));
    const Padded<T> tile{cells.data(), stride}, scores{tile.row(block_rows), width};
    for_each_block(rows, block_rows, [&](Range block) {
      b_.load(block, {0, b_.cols()}, tile);
      panel_product<T>(tile.view(block.count, b_.cols()), {vectors_.data(), width}, width, scores);
      visit(block, tile, scores.view(block.count, count_));
    });
  }

 private:
  const Centred& b_;
  Index count_;
  RowCells<T> vectors_;
};

void for_each_row(const Centred& b, FunctionRef<void(Index, const double*)> visit) {
  const Index block_rows = b.loads_by_transposing() ? 32 : 8, stride = odd_stride<double>(b.cols());
  parallel_blocks(b.rows(), block_rows, 2.0 * b.cols(), [&](Range block) {
    const Scratch<double> cells(block.count * stride);
    const Padded<double> tile{cells.data(), stride};
    b.load(block, {0, b.cols()}, tile);
    for (Index i = 0; i < block.count; ++i) visit(block.first + i, tile.row(i));
  });
}

}  // namespace

template <class T>
void Centred::load(Range rows, Range part, Padded<T> tile) const {
  load_undeflated(rows, part, tile);
  if constexpr (std::is_same_v<T, double>) {
    if (!deflation) return;
    panel_product<T>(view(deflation->scores.middleCols(rows.first, rows.count).transpose()),
                     {deflation->vectors.data() + part.first, deflation->vectors.cols()},
                     part.count, tile, Update::subtract);
  }
}

template <class T>
void Centred::load_undeflated(Range rows, Range part, Padded<T> tile) const {
  const Index width = simd::padded<T>(part.count);
  if (transposed) {
    load_lanes(data, part, rows, origin, tile);
    for (Index j = 0; j < width && !weights.empty(); j += lanes<T>) {
      const auto root = sqrt(Pack<T>::from(
          [&](Index i) { return j + i < part.count ? weights[part.first + j + i] : 0; }));
      for (Index i = 0; i < rows.count; ++i) {
        (Pack<T>::load(tile.row(i) + j) * root).store(tile.row(i) + j);
      }
    }
    return;
  }
  const RowSet source = subset ? subset->part(rows) : RowSet(rows);
  const Scratch<std::int32_t> codes(rows.count);
  for (Index i = 0; i < rows.count && groups.size() > 0; ++i) codes[i] = groups[source[i]];
  load_rows(data, source, part, origin, tile, groups.size() > 0 ? codes.data() : nullptr);
  for (Index i = 0; i < rows.count && !weights.empty(); ++i) {
    const Pack<T> root = static_cast<T>(std::sqrt(weights[source[i]]));
    for (Index j = 0; j < width; j += lanes<T>) {
      (Pack<T>::load(tile.row(i) + j) * root).store(tile.row(i) + j);
    }
  }
}

template void Centred::load(Range, Range, Padded<float>) const;
template void Centred::load(Range, Range, Padded<double>) const;

BlockFetcher Centred::fetcher(Range rows, Index cols, Index steps) const {
  if (subset) return {};
  return transposed ? BlockFetcher(data, {0, cols}, rows, steps)
                    : BlockFetcher(data, rows, {0, cols}, steps);
}

Matrix Centred::to_dense() const {
  Matrix result(rows(), cols());
  for_each_row(
      *this, [&](Index row, const double* cells) { std::copy_n(cells, cols(), &result(row, 0)); });
  return result;
}

double Centred::squared_norm() const {
  RowVector squares(rows());
  for_each_row(*this, [&](Index row, const double* cells) {
    squares[row] = Eigen::Map<const RowVector>(cells, cols()).squaredNorm();
  });
  return squares.sum();
}

Precision fast_precision(const DataView& data) {
  // Rounding averages out over many cells, and small jobs gain nothing.
  return data.rows() * data.cols() > 100'000 ? data.precision() : Precision::float64;
}

RowMatrix project(const Centred& b, const RowMatrix& vectors, Precision precision) {
  RowMatrix result(vectors.rows(), b.rows());
  with_precision(precision, [&]<class T>() {
    const Projector<T> projector(b, vectors);
    const Index tasks = task_count(projector.cycles());
    parallel_for(tasks, projector.cycles(), [&](Index task) {
      const Range rows = share(b.rows(), tasks, task, projector.block_rows);
      projector.run(rows, [&](Range block, Padded<T>, MatrixView<T> scores) {
        for (Index j = 0; j < scores.cols; ++j) {
          for (Index i = 0; i < scores.rows; ++i) result(j, block.first + i) = scores(i, j);
        }
      });
    });
  });
  return result;
}

RowMatrix apply_cross_products(const Centred& b, const RowMatrix& vectors, Precision precision) {
  constexpr Index run_rows = 1024;  // Rows summed in T before the sum moves to double.
  return with_precision(precision, [&]<class T>() {
    const Projector<T> projector(b, vectors);
    const Index count = vectors.rows();
    const Index tasks =
        task_count(projector.cycles(), std::clamp<Index>(b.rows() / count / 32, 2, 16));
    std::vector<RowMatrix> parts(tasks);
    parallel_for(tasks, projector.cycles(), [&](Index task) {
      parts[task].setZero(count, b.cols());
      RowCells<T> sums(count, odd_stride<T>(b.cols()));
      for_each_block(share(b.rows(), tasks, task), run_rows, [&](Range rows) {
        projector.run(rows, [&](Range block, Padded<T> tile, MatrixView<T> scores) {
          panel_product<T>(scores.transposed(), tile, b.cols(), {sums.data(), sums.cols()},
                           block.first == rows.first ? Update::assign : Update::add);
        });
        parts[task] += sums.leftCols(b.cols()).template cast<double>();
      });
    });
    for (Index task = 1; task < tasks; ++task) parts[0] += parts[task];
    return std::move(parts[0]);
  });
}

}  // namespace covary
