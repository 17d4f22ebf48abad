// The scoring kernel: maps each row to a few sums over its centred cells.
#pragma once

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/dense.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// Output j of a row x is bias[j] plus the sum over columns of term(weights(j, col), x[col]), where
/// x is centred on `origin`. Each row has its own SIMD lane, so its bits do not depend on the
/// batch.
class RowMap {
 public:
  RowMap(Origin origin, RowMatrix weights, RowVector bias = {}, Term term = Term::product);

  Index inputs() const { return weights_.cols(); }
  Index outputs() const { return weights_.rows(); }

  /// Fills tile(j, i) with output j of rows[i], for at most `lanes_per_tile` rows. Returns whether
  /// all are finite, which they are not if a cell is not.
  template <class T>
  bool apply(const DataView& data, RowSet rows, Padded<T> tile) const;

  /// Maps all rows, in parallel and in the data's precision, and passes `finish(rows, tile)` each
  /// tile of outputs. `finish_cycles` is its cost for each output. If given, `mend(rows, tile)`
  /// first replaces the outputs that are not finite, or throws.
  template <class Finish, class Mend = std::nullptr_t>
  void for_each_tile(const DataView& data, double finish_cycles, Finish&& finish,
                     Mend&& mend = nullptr) const {
    check_columns(data, inputs());
    with_precision(data.precision(), [&]<class T>() {
      const double cycles =
          inputs() + (finish_cycles + product_cycles<T>(inputs())) * outputs() + 2;
      parallel_blocks(data.rows(), lanes_per_tile<T>(inputs() + outputs()), cycles,
                      [&](Range rows) {
                        // What overflows in float32 may still be fine in double.
                        if (map_tile<T>(data, rows, finish, mend) ||
                            map_tile<double>(data, rows, finish, mend)) {
                          return;
                        }
                        fail_not_finite(data);
                      });
    });
  }

  void write(const DataView& data, const OutputView& out) const;

 private:
  template <class T, class Finish, class Mend>
  bool map_tile(const DataView& data, Range rows, Finish& finish, Mend& mend) const {
    const Index stride = simd::padded<T>(rows.count);
    const Scratch<T> cells(outputs() * stride);
    const Padded<T> tile{cells.data(), stride};
    if (!apply(data, rows, tile)) {
      if constexpr (std::is_null_pointer_v<Mend>) {
        return false;
      } else {
        mend(rows, tile);
      }
    }
    finish(rows, tile);
    return true;
  }

  Origin origin_;
  RowMatrix weights_;
  RowCells<float> float_weights_;
  RowVector bias_;
  Term term_;
};

/// Calls `visit(rows, block)` with each block of centred rows, in parallel and in double. For
/// results that need more than one product. Throws if a cell is not finite.
void for_each_centred_block(const DataView& data, const Origin& origin, double cycles_per_row,
                            FunctionRef<void(Range, Eigen::Ref<RowMatrix>)> visit);

}  // namespace covary
