#pragma once

#include "numeric/distance/table.hpp"

namespace covary {

/// Cosine or correlation distances to the precision of float32, from a product of centred rows in
/// float. Pairs so near that the product would cancel their digits are summed in double.
class CosineTable : public Table {
 public:
  /// Narrower rows gain nothing.
  static constexpr Index least_cols = 64;

  /// Borrows the prepared rows, which have unit length.
  CosineTable(const Matrix& rows, const Matrix& reference);

  void fill(Range rows, Range cols, Padded<double> out) const override;
  double at(Index row, Index col) const override;
  double cycles() const override { return 1 + product_cycles<float>(2.0 * own_.rows.cols()); }

 private:
  /// Centred, in panels with a lane for each row.
  struct Side {
    Side(const Matrix& source, const Origin& origin);

    const Matrix& rows;
    RowCells<float> panels;
    RowVector squares;
  };

  Origin origin_;
  Side reference_;
  std::optional<Side> others_;
  const Side& own_;
};

}  // namespace covary
