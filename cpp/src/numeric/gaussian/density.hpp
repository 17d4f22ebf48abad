#pragma once

#include <span>

#include "covary/lazy.hpp"
#include "numeric/gaussian/gaussians.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// Evaluates the components. Each row has a SIMD lane, so its bits do not depend on the batch.
class Density {
 public:
  /// `roots` are the components' `inverse_roots`.
  Density(const Gaussians& components, RowMatrix roots);

  Index count() const { return means_.rows(); }
  Index cols() const { return means_.cols(); }
  const RowMatrix& means() const { return means_; }
  const RowMatrix& roots() const { return roots_; }
  auto root(Index k) const { return roots_.middleRows(k * side_, side_); }
  bool is_diagonal() const { return side_ == 1; }
  /// How many rows to evaluate at once.
  Index tile_size() const { return cols() <= 16 ? 192 : cols() <= 512 ? 96 : 48; }
  double cycles_per_row() const;

  /// out(k, i) is the logarithm of component k's weight times its density at the observed cells of
  /// rows[i]. Returns whether a cell is missing. Throws if one is infinite.
  bool evaluate(const DataView& data, Range rows, Padded<double> out) const;

  /// Evaluates all rows, in parallel, and calls `finish(rows, out, has_gaps)` with each tile. That
  /// has a spare row at the end.
  void for_each_tile(const DataView& data,
                     FunctionRef<void(Range, Padded<double>, bool)> finish) const;

  /// Replaces each NaN among a row's `deviations` from mean k with its expected value given the
  /// others. Adds `weight` times their covariance to the lower triangle `scatter`, if given.
  /// Returns the log density of the observed cells less that of the completed row.
  double complete(Index k, double* deviations, double weight = 0,
                  Padded<double> scatter = {}) const;

 private:
  /// out(k) for `components`, from centred cells.
  void evaluate_tile(Padded<const double> cells, Index lanes, Range components,
                     Padded<double> out) const;

  RowMatrix means_;
  RowMatrix roots_;
  Index side_;
  bool shares_root_;  ///< Then rows are whitened once, and the components are spheres.
  RowVector center_;
  Origin origin_;
  RowVector constants_;
  RowMatrix coefficients_;  ///< For each component, in the order that its kernel reads them.
  detail::Lazy<RowMatrix> precisions_;
};

}  // namespace covary
