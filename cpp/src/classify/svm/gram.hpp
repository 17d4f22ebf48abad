#pragma once

#include <memory>

#include "classify/svm/kernel.hpp"

namespace covary {

/// Memory that is touched only when it is used.
template <class T>
class Reserve {
 public:
  explicit Reserve(Index count = 0)
      : cells_(static_cast<T*>(detail::allocate_aligned(count * sizeof(T))), detail::free_aligned) {
  }
  T* data() const { return cells_.get(); }

 private:
  std::unique_ptr<T[], void (*)(void*)> cells_;
};

/// The kernel among the training rows, computed on demand or read from a table.
template <class T>
class Gram {
 public:
  static constexpr Index width = panel_width<T>;

  Gram(const KernelFunction& function, const DataView& data);
  /// Computes the whole table for `rows` once, for problems that would each need much of it.
  void tabulate(const std::vector<Index>& rows);

  /// That table, if it is of just these rows in this order. Otherwise its data is null.
  Padded<const T> table_of(const std::vector<Index>& rows) const;

  /// For each entry.
  double cycles() const { return table_ ? 0.7 : function_.cycles<T>(); }

  /// Some rows, made ready to be one side of many entries.
  struct Side {
    Index count;
    KernelPanels<T> panels;
    std::vector<Index> places;  ///< In the table.

    Index panel_count() const { return ceil_div(count, width); }
    Index size(Index panel) const { return std::min(width, count - panel * width); }
  };
  Side side(std::span<const Index> rows) const;
  void fill(const Side& left, Index left_panel, const Side& right, Index right_panel,
            Padded<T> out) const;

  /// Takes the sum of `amounts` times the left rows' entries from `values`.
  /// `copies` is empty, or has for each left row a place for its entries or null.
  void subtract(const Side& left, std::span<const double> amounts, const Side& right,
                double* values, std::span<T* const> copies = {}) const;
  /// The same once, in bounded memory.
  void subtract(std::span<const Index> left, std::span<const double> amounts,
                std::span<const Index> right, std::span<double> values) const;

 private:
  const KernelFunction& function_;
  DataView data_;
  std::optional<DataView> table_;
  std::vector<Index> places_;  ///< Of the rows in our own table.
  std::vector<Index> tabulated_;
  Reserve<T> cells_;
};

}  // namespace covary
