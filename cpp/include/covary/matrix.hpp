// Views and a plain owning matrix. No Eigen type appears in a public header, because Eigen objects
// cannot pass between code built with different instruction sets; see covary/eigen.hpp.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

namespace covary {

using Index = std::ptrdiff_t;
using Vector = std::vector<double>;

/// One weight a row, or empty for equal weights. Weight 2 equals a repeated row, 0 a dropped one.
using Weights = std::span<const double>;

enum class Precision { float32, float64 };

/// Throws `ErrorKind::cpu` unless this CPU can run the library. Every `DataView` calls it.
void require_supported_cpu();

/// Cells that someone else owns. Strides count cells, not bytes, and may be negative.
template <class T>
struct MatrixView {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = cols;
  Index col_stride = 1;

  T& operator()(Index row, Index col) const { return data[row * row_stride + col * col_stride]; }
  MatrixView transposed() const { return {data, cols, rows, col_stride, row_stride}; }
  MatrixView block(Index row, Index col, Index height, Index width) const {
    return {data + row * row_stride + col * col_stride, height, width, row_stride, col_stride};
  }
  operator MatrixView<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, cols, row_stride, col_stride};
  }
};

namespace detail {

/// Starts storage on a cache line, so that vectorised sums round the same way in every run.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* cells) noexcept;

template <class T>
struct AlignedAllocator {
  using value_type = T;

  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(const AlignedAllocator<U>&) {}
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
  void deallocate(T* cells, std::size_t) { free_aligned(cells); }
  bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

/// A view of float or of double cells, told apart at run time so that no method is a template.
template <class Float, class Double>
class FloatingView {
 public:
  template <class T>
    requires std::convertible_to<T*, Float*>
  FloatingView(MatrixView<T> view)
      : floats_(view), rows_(view.rows), cols_(view.cols), precision_(Precision::float32) {
    require_supported_cpu();
  }
  template <class T>
    requires std::convertible_to<T*, Double*>
  FloatingView(MatrixView<T> view)
      : doubles_(view), rows_(view.rows), cols_(view.cols), precision_(Precision::float64) {
    require_supported_cpu();
  }
  /// Contiguous rows, as in C.
  template <class T>
  FloatingView(T* data, Index rows, Index cols) : FloatingView(MatrixView<T>{data, rows, cols}) {}
  /// Anything with a `view()`, such as a `Matrix`.
  template <class Owner>
    requires requires(Owner& owner) { owner.view(); }
  FloatingView(Owner&& owner) : FloatingView(owner.view()) {}

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Precision precision() const { return precision_; }
  double operator()(Index row, Index col) const {
    return precision_ == Precision::float32 ? floats_(row, col) : doubles_(row, col);
  }
  /// Calls `function` with the typed `MatrixView`.
  template <class Function>
  decltype(auto) visit(Function&& function) const {
    return precision_ == Precision::float32 ? function(floats_) : function(doubles_);
  }

 private:
  MatrixView<Float> floats_;
  MatrixView<Double> doubles_;
  Index rows_;
  Index cols_;
  Precision precision_;
};

}  // namespace detail

/// Input, one observation a row. It is read in place and never changed.
using DataView = detail::FloatingView<const float, const double>;
/// The caller's buffer for results.
using OutputView = detail::FloatingView<float, double>;

/// Owns doubles, row after row. New cells are zero.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index cols)
      : rows_(rows), cols_(cols), cells_(static_cast<std::size_t>(rows * cols)) {}

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  bool empty() const { return cells_.empty(); }
  double* data() { return cells_.data(); }
  const double* data() const { return cells_.data(); }
  double& operator()(Index row, Index col) { return data()[row * cols_ + col]; }
  double operator()(Index row, Index col) const { return data()[row * cols_ + col]; }
  MatrixView<double> view() { return {data(), rows_, cols_}; }
  MatrixView<const double> view() const { return {data(), rows_, cols_}; }
  /// Drops all but the first `count` rows.
  void keep_rows(Index count) { cells_.resize(static_cast<std::size_t>((rows_ = count) * cols_)); }
  bool operator==(const Matrix&) const = default;

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  detail::AlignedVector<double> cells_;
};

}  // namespace covary
