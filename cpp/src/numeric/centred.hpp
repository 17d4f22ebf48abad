#pragma once

#include <optional>

#include "base/parallel.hpp"
#include "covary/labels.hpp"
#include "numeric/dense.hpp"
#include "numeric/prefetch.hpp"

namespace covary {

/// A part of low rank, scores' * vectors, to take out of a matrix.
struct Deflation {
  RowMatrix scores;
  RowMatrix vectors;  ///< Padded with zeros to whole packs.
};

/// The matrix with rows sqrt(weight) * (x - center of x's group) * factor, or its transpose.
/// It is never formed: kernels load it a tile at a time.
struct Centred {
  DataView data;
  const Origin& origin;
  Weights weights = {};
  LabelView groups = {};  ///< Only if not transposed.
  bool transposed = false;
  std::optional<RowSet> subset = {};     ///< The rows of `data` to use; only if not transposed.
  const Deflation* deflation = nullptr;  ///< Only in double.

  Index rows() const { return transposed ? data.cols() : subset ? subset->count : data.rows(); }
  Index cols() const { return transposed ? data.rows() : data.cols(); }
  /// The row of `data` behind row `index`.
  Index source_row(Index index) const { return subset ? (*subset)[index] : index; }

  /// Whether B's columns are contiguous, so that loading many rows at once is much the cheaper.
  bool loads_by_transposing() const { return transposed != is_column_major(data); }

  template <class T>
  void load(Range rows, Range cols, Padded<T> tile) const;
  /// For the first `cols` columns of `rows`.
  BlockFetcher fetcher(Range rows, Index cols, Index steps) const;
  Matrix to_dense() const;
  double squared_norm() const;

 private:
  template <class T>
  void load_undeflated(Range rows, Range cols, Padded<T> tile) const;
};

/// float32 if the data is, and B is large enough to gain from float32 products.
Precision fast_precision(const DataView& data);

struct CrossProducts {
  Matrix products;    ///< B'B.
  RowMatrix sums;     ///< Groups x columns: the weighted sums of the centred rows.
  RowVector weights;  ///< The total of each group.
};

/// One pass. Products within a block of rows are taken in `precision`, and summed in double.
CrossProducts cross_products(const Centred& b, Precision precision);

/// B'B of a matrix in memory.
Matrix cross_products(MatrixView<const double> b);

/// (B V')' for the rows of V: one pass.
RowMatrix project(const Centred& b, const RowMatrix& vectors, Precision precision);

/// V B'B for the rows of V, without forming B'B: one pass.
RowMatrix apply_cross_products(const Centred& b, const RowMatrix& vectors, Precision precision);

}  // namespace covary
