// Dissimilarities between two sets of objects, whether computed from rows or given.
#pragma once

#include <optional>

#include "numeric/distance/kernel.hpp"

namespace covary {

using Places = std::vector<std::int32_t>;
using PlaceList = std::span<const std::int32_t>;

/// Where pair (i, j), for i < j, lies in the upper triangle of `count` objects.
constexpr Index pair_place(Index count, Index i, Index j) {
  return i * (2 * count - i - 3) / 2 + j - 1;
}

class Table {
 public:
  /// Blocks start on multiples of this, and are padded to it.
  static constexpr Index step = Panels<double>::width;

  Table(Index rows, Index cols) : rows_(rows), cols_(cols) {}
  virtual ~Table() = default;

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  /// A pair that is missing is NaN. The padding is arbitrary.
  virtual void fill(Range rows, Range cols, Padded<double> out) const = 0;
  virtual double at(Index row, Index col) const = 0;
  /// For each pair.
  virtual double cycles() const { return 1; }
  /// Whether single rows, in any order, come about as fast as from a square matrix in memory.
  virtual bool has_quick_rows() const { return cycles() <= 3; }
  /// A power of two that brings the dissimilarities near 1.
  double unit_factor() const;

 private:
  Index rows_;
  Index cols_;
};

/// Between prepared rows. All the arguments are borrowed.
class RowTable : public Table {
 public:
  /// Unless `takes_gaps`, a pair that has no distance is an error, which counts the rows from
  /// `first_row`.
  RowTable(const Measure& measure, MatrixView<const double> rows, const Matrix& reference,
           const Panels<double>& panels, bool takes_gaps = false, Index first_row = 0);

  void fill(Range rows, Range cols, Padded<double> out) const override;
  double at(Index row, Index col) const override;
  double cycles() const override;

 private:
  Measure measure_;
  MatrixView<const double> rows_;
  const Matrix& reference_;
  const Panels<double>& panels_;
  bool takes_gaps_;
  Index first_row_;
};

/// A user's dissimilarities, read in place.
class GivenTable : public Table {
 public:
  /// Of one set of objects: a square matrix or its upper triangle, which errors call `name`.
  /// Checks them; with `takes_gaps`, NaN is a missing pair.
  static GivenTable among(const DataView& data, bool takes_gaps,
                          std::string_view name = "dissimilarity");
  /// Of new objects to `count` others. Checks them.
  static GivenTable to(const DataView& data, Index count, bool takes_gaps);
  /// Of cells that the library wrote itself, square or condensed, among `count` objects.
  static GivenTable unchecked(const DataView& data, Index count);

  /// Only the listed rows and columns; an empty list is all. It borrows the lists.
  GivenTable part(PlaceList rows, PlaceList cols) const;
  void fill(Range rows, Range cols, Padded<double> out) const override;
  double at(Index row, Index col) const override;
  bool has_quick_rows() const override { return !triangle_ && col_list_.empty(); }

 private:
  GivenTable(const DataView& data, Index rows, Index cols, Index triangle)
      : Table(rows, cols), data_(data), triangle_(triangle) {}

  DataView data_;
  Index triangle_;  ///< The count of objects if `data_` is an upper triangle, else 0.
  PlaceList row_list_;
  PlaceList col_list_;
};

/// The squares of a borrowed table's cells times `factor`.
class SquaredTable : public Table {
 public:
  SquaredTable(const Table& table, double factor)
      : Table(table.rows(), table.cols()), table_(table), factor_(factor) {}

  void fill(Range rows, Range cols, Padded<double> out) const override {
    table_.fill(rows, cols, out);
    for (Index i = 0; i < rows.count; ++i) {
      Eigen::Map<Eigen::ArrayXd> cells(out.row(i), cols.count);
      cells = (cells * factor_).square();
    }
  }
  double at(Index row, Index col) const override {
    return std::pow(table_.at(row, col) * factor_, 2);
  }
  double cycles() const override { return table_.cycles(); }
  bool has_quick_rows() const override { return table_.has_quick_rows(); }

 private:
  const Table& table_;
  double factor_;
};

/// The upper triangle, with -1 for NaN if it `has_gaps`.
Matrix condensed(const Table& table, bool has_gaps = false);
/// Fills a matrix of the table's shape; or for a `symmetric` table, perhaps its upper triangle.
void write_table(const Table& table, bool symmetric, const OutputView& out);

/// The objects of a fit, and the dissimilarities among them.
class TrainingSet {
 public:
  /// Keeping what was precomputed costs as much again, so models do it only up to this many
  /// objects.
  static constexpr Index most_kept = 3000;

  /// Borrows `data` if it is precomputed.
  TrainingSet(const DataView& data, const Metric& metric, bool takes_gaps = false);
  /// Throws unless they were kept.
  explicit TrainingSet(Objects objects);
  /// Some of the objects.
  TrainingSet(const TrainingSet& all, const Places& chosen);
  TrainingSet(const TrainingSet&) = delete;

  Index size() const { return objects_.count; }
  const Objects& objects() const { return objects_; }
  const Table& table() const;
  /// Of the rows' keys (see `Measure`), which saves a root for each pair. Not if precomputed.
  RowTable keys() const;
  /// Calls `visit` in parallel with the dissimilarities of a few objects to the `chosen`, which
  /// make up `part`.
  void for_each_block_to(const TrainingSet& part, const Places& chosen,
                         FunctionRef<void(Range, Padded<double>)> visit) const;
  /// Ends its use. Precomputed dissimilarities are kept for up to `most` objects.
  Objects release(Index most = most_kept);

 private:
  const Panels<double>& panels() const;

  Objects objects_;
  bool takes_gaps_ = false;
  Places chosen_;
  std::optional<GivenTable> given_;
  mutable Panels<double> panels_;
  mutable std::optional<RowTable> computed_;
};

/// Scores new objects against those that a model kept.
class Reference {
 public:
  /// Borrows `objects`. If they were precomputed, `chosen` lists the columns that they stand for.
  explicit Reference(const Objects& objects, Places chosen = {});

  /// Calls `visit(rows, cells)` in parallel, with the dissimilarities of a few rows to all objects.
  void for_each_block(const DataView& data, bool takes_gaps, double cycles_per_pair,
                      FunctionRef<void(Range, Padded<double>)> visit) const;

 private:
  const Objects& objects_;
  Places chosen_;
  Panels<double> panels_;
  Measure measure_;
  Preparer preparer_;
};

/// The same for any table.
void for_each_strip(const Table& table, double cycles_per_pair,
                    FunctionRef<void(Range, Padded<double>)> visit);
/// With room for the strips, which `visit` fills.
void for_each_strip(Index rows, Index cols, double cycles_per_pair,
                    FunctionRef<void(Range, Padded<double>)> visit);

}  // namespace covary
