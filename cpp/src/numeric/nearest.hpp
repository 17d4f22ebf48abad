#pragma once

#include <cstdint>
#include <optional>

#include "numeric/dense.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// Finds each row's nearest centre, exactly as differences in double would, with ties going to the
/// lowest. A float32 product screens the centres, and rows too close to call are redone in double.
class NearestCenter {
 public:
  /// Distances are multiplied by `factor`, a power of two that should bring them near 1.
  /// `sizes`, if given, say where the rows are, which makes the screen sharper.
  NearestCenter(const RowMatrix& centers, double factor, const RowVector& sizes = {});

  /// For as many centres, among the same rows.
  void move_to(const RowMatrix& centers);

  /// The `factor` that suits these centres.
  static double factor_for(const RowMatrix& centers);

  /// Each has an entry a row. The last two may be null.
  struct Found {
    std::int32_t* labels;
    float* distances = nullptr;  ///< To the nearest centre, or a little more.
    float* gaps = nullptr;       ///< How much farther the second nearest is, or a little less.

    Found from(Index row) const {
      return {labels + row, distances ? distances + row : nullptr, gaps ? gaps + row : nullptr};
    }
  };

  /// The most rows that one call of `find` takes.
  static constexpr Index batch = 1152;

  void find(const DataView& data, RowSet rows, Found found) const;
  /// Every row, in parallel.
  void find_all(const DataView& data, Found found) const;
  double cycles_per_row() const;

 private:
  Index screen(const DataView& data, RowSet rows, Index offset, Found found, Index* doubtful) const;
  void prepare_in_place();
  void multiply_in_place(MatrixView<const float> rows, Upcoming upcoming, Padded<float> out) const;
  void confirm(const DataView& data, RowSet rows, const Index* positions, Index count,
               Found found) const;

  double factor_;
  RowMatrix centers_;  ///< Times the factor.
  RowVector middle_;
  Origin screen_origin_;
  Origin exact_origin_;
  RowCells<float> slopes_;      ///< -2 c
  Eigen::RowVectorXf lengths_;  ///< |c|^2

  /// For long float32 rows, which are then neither centred nor transposed. Empty if that would not
  /// pay.
  struct InPlace {
    RowCells<float> slopes;         ///< Times the factor, with a lane for each centre.
    std::optional<Origin> offsets;  ///< Their products with the middle.
    float reach = 0;                ///< A bound on those.
  } in_place_;
};

}  // namespace covary
