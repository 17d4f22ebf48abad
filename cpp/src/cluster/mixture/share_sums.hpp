#pragma once

#include "numeric/gaussian/density.hpp"

namespace covary {

/// Sums rows by their shares in each component, around an anchor near that component's mean.
class ShareSums {
 public:
  ShareSums(const RowMatrix& anchors, bool is_full);

  /// shares(k, i) is the weight of rows[i] in component k, and is spoilt. `filler` completes rows
  /// with missing cells, and must have the anchors as its means.
  void add(const DataView& data, Range rows, Padded<double> shares, const Density* filler);
  void merge(const ShareSums& other) { sums_ += other.sums_; }
  /// A component with no weight keeps its anchor.
  Gaussians moments() const;

 private:
  Padded<double> sums_of(Index k) { return {&sums_(k * (side_ + 1), 0), width_}; }
  template <int Cols>
  void add_narrow(const DataView& data, Range rows, Padded<const double> shares);
  void add_squares(const DataView& data, Range rows, Padded<const double> shares);
  void add_products(Padded<const double> staged, Index count, Padded<double> sums) const;

  Index cols_;
  Index side_;
  Index width_;  ///< The columns and then a column of ones, padded.
  RowMatrix anchors_;
  Origin origin_;
  /// For each component, the lower triangle of its products or a row of squares, and then a row of
  /// its plain sums followed by its weight.
  RowMatrix sums_;
};

}  // namespace covary
