#pragma once

#include <optional>

#include "covary/svc.hpp"
#include "numeric/dense.hpp"
#include "numeric/tiles.hpp"

namespace covary {

/// Evaluates a kernel between panels of rows. A panel has a lane for each of its rows: their
/// centred and scaled cells, and then their squared lengths.
class KernelFunction {
 public:
  enum Kind { rbf, linear, poly, sigmoid, precomputed };
  static Kind kind_of(const Kernel& kernel);

  /// `rows` are those on one side of every pair. They set how accurate the arithmetic must be.
  KernelFunction(const Kernel& kernel, const Vector& center, const DataView& rows);

  Kind kind() const { return kind_; }
  Index cols() const { return cols_; }
  /// A bound on the kernel among those rows.
  double largest() const { return largest_; }
  /// Roughly how far a value in float may be off.
  double float_error() const;
  template <class T>
  double cycles() const {
    return product_cycles<T>(cols_ + 30);
  }

  /// Returns whether the squared lengths are finite.
  template <class T>
  bool load(const DataView& data, RowSet rows, Padded<T> panel) const;
  /// out(i, j) pairs lane i of `left` with lane j of `right`.
  template <class T>
  void evaluate(Padded<const T> left, Index rows, Padded<const T> right, Index lanes,
                Padded<T> out) const;

 private:
  Kind kind_;
  Kernel kernel_;
  Index cols_;
  Origin origin_;
  double longest_ = 0;  ///< Squared.
  double largest_ = 1;
  bool by_differences_;
};

/// Rows in panels, for a `KernelFunction`.
template <class T>
class KernelPanels {
 public:
  static constexpr Index width = panel_width<T>;

  KernelPanels() = default;
  KernelPanels(const KernelFunction& function, const DataView& data, RowSet rows);

  Padded<const T> operator[](Index panel) const { return {&cells_(panel, 0), width}; }

 private:
  RowCells<T> cells_;
};

}  // namespace covary
