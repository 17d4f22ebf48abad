#pragma once

#include "base/scratch.hpp"
#include "numeric/centred.hpp"

namespace covary {

/// Sums B'B for narrow B of one group. Each row has a SIMD lane, and each pair of columns a pack of
/// partial sums, so no lane is wasted however few the columns.
template <class T>
class LaneProducts {
 public:
  explicit LaneProducts(const Centred& b)
      : b_(b),
        squares_(ceil_div(b.cols(), side)),
        totals_(RowVector::Zero(squares_ * (squares_ + 1) / 2 * side * side + 1)) {}

  static bool suits(const Centred& b) {
    constexpr Index most_cols = 112;  // Beyond this the partial sums outgrow the cache.
    return b.cols() <= most_cols && b.groups.classes() == 1 && !b.transposed && !b.deflation;
  }

  static Index most_parts(const Centred&) { return 1; }

  void add(Range rows, Index /*part*/, Index /*parts*/) {
    constexpr Index l1_bytes = 16 << 10;
    constexpr Index run_steps =
        128;  // Terms that a lane sums in T, before the sum moves to double.
    const Index height = squares_ * side, entries = totals_.size() - 1;
    const Index steps = std::clamp<Index>(l1_bytes / sizeof(Pack) / height, 32, 64);
    const Index block_rows = std::min(steps * lanes, simd::padded<T>(rows.count));
    const Index stride = block_rows + lanes;
    const Scratch<T> cells((height + 1) * stride + entries * lanes);
    const Padded<T> tile{cells.data(), stride};
    T *roots = tile.row(height), *partial = roots + stride;
    std::fill(tile.row(b_.cols()), roots, T{0});
    std::fill_n(roots, stride, T{1});

    for_each_block(rows, run_steps / steps * block_rows, [&](Range run) {
      for_each_block(run, block_rows, [&](Range block) {
        load(block, tile, roots);
        multiply(block, tile, roots, partial, block.first == run.first);
      });
      for (Index i = 0; i < entries; ++i) totals_[i] += Pack::load(partial + i * lanes).sum();
    });
  }

  void merge(const LaneProducts& other) { totals_ += other.totals_; }

  CrossProducts finish() const {
    const Index cols = b_.cols();
    CrossProducts result{Matrix(cols, cols), RowMatrix(1, cols), totals_.tail(1)};
    for (Index i = 0; i < cols; ++i) {
      const Index row = i / side, first = row * (row + 1) / 2;
      for (Index j = 0; j <= i; ++j) {
        result.products(i, j) = result.products(j, i) =
            totals_[((first + j / side) * side + i % side) * side + j % side];
      }
      result.sums(0, i) = totals_[(first + row) * side * side + sum_place(i % side)];
    }
    return result;
  }

 private:
  using Pack = simd::Pack<T>;
  static constexpr Index lanes = simd::lanes<T>;
  static constexpr Index side =
      simd::registers / 16 + 2;  ///< A square's sums fill half the registers.

  /// On the diagonal, places above it hold the columns' plain sums.
  static constexpr Index sum_place(Index i) { return i + 1 < side ? i * side + i + 1 : side - 1; }

  void load(Range block, Padded<T> tile, T* roots) {
    const RowSet rows = b_.subset ? b_.subset->part(block) : RowSet(block);
    const Index width = simd::padded<T>(block.count);
    load_lanes(b_.data, rows, {0, b_.cols()}, b_.origin, tile);
    double weight = b_.weights.empty() ? block.count : 0;
    for (Index i = 0; i < block.count && !b_.weights.empty(); ++i) {
      weight += b_.weights[rows[i]];
      roots[i] = static_cast<T>(b_.weights[rows[i]]);
    }
    totals_[totals_.size() - 1] += weight;
    std::fill(roots + block.count, roots + width, T{0});  // Only the last block has spare lanes.
    for (Index i = b_.weights.empty() ? block.count / lanes * lanes : 0; i < width; i += lanes) {
      const Pack root = sqrt(Pack::load(roots + i));
      root.store(roots + i);
      for (Index j = 0; j < b_.cols(); ++j) {
        (Pack::load(tile.row(j) + i) * root).store(tile.row(j) + i);
      }
    }
  }

  void multiply(Range block, Padded<T> tile, const T* roots, T* partial, bool fresh) const {
    BlockFetcher next =
        b_.fetcher({block.end(), block.count}, b_.cols(), squares_ * (squares_ + 1) / 2);
    for (Index row = 0, done = 0; row < squares_; ++row) {
      for (Index col = 0; col <= row; ++col, ++done) {
        next.step();
        (row == col ? add_square<true>
                    : add_square<false>)(tile.at(row * side, 0),
                                         col == row ? roots : tile.row(col * side), block.count,
                                         partial + done * side * side * lanes, fresh);
      }
    }
  }

  /// `right` is the other columns' cells or, on the diagonal, the roots of the weights.
  template <bool Diagonal>
  static void add_square(Padded<T> left, const T* right, Index rows, T* partial, bool fresh) {
    Pack sums[side * side];
    COVARY_UNROLL
    for (Index k = 0; k < side * side; ++k) {
      sums[k] = fresh ? T{0} : Pack::load(partial + k * lanes);
    }
    for (Index lane = 0; lane < rows; lane += lanes) {
      Pack own[side];
      COVARY_UNROLL
      for (Index i = 0; i < side; ++i) own[i] = Pack::load(left.row(i) + lane);
      COVARY_UNROLL
      for (Index j = 0; j < side; ++j) {
        const Pack other = Diagonal ? own[j] : Pack::load(right + j * left.stride + lane);
        COVARY_UNROLL
        for (Index i = Diagonal ? j : 0; i < side; ++i) {
          sums[i * side + j] = fma(own[i], other, sums[i * side + j]);
        }
        if (Diagonal) sums[sum_place(j)] = fma(other, Pack::load(right + lane), sums[sum_place(j)]);
      }
    }
    COVARY_UNROLL
    for (Index k = 0; k < side * side; ++k) sums[k].store(partial + k * lanes);
  }

  const Centred& b_;
  Index squares_;     ///< Along each side.
  RowVector totals_;  ///< The lower triangle square by square, then the weight.
};

}  // namespace covary
