#include "classify/svm/kernel.hpp"

#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "base/simd_math.hpp"

namespace covary {

using simd::Pack;

KernelFunction::Kind KernelFunction::kind_of(const Kernel& kernel) {
  constexpr std::array<std::string_view, 5> names{"rbf", "linear", "poly", "sigmoid",
                                                  "precomputed"};
  const auto found = std::ranges::find(names, kernel.name);
  if (found == names.end()) fail({"there is no kernel '", kernel.name, "'"});
  return Kind(found - names.begin());
}

KernelFunction::KernelFunction(const Kernel& kernel, const Vector& center, const DataView& rows)
    : kind_(kind_of(kernel)),
      kernel_(kernel),
      cols_(std::ssize(center)),
      origin_(center,
              Vector{kind_ == linear || kind_ == precomputed ? 1 : std::sqrt(kernel.gamma)}) {
  constexpr Index width = panel_width<double>;
  Vector longest(kind_ == precomputed ? 0 : ceil_div(rows.rows(), width));
  parallel_blocks(std::ssize(longest), 1, width * cols_, [&](Range panel) {
    const Scratch<double> cells((cols_ + 1) * width);
    const Range own{panel.first * width, std::min(width, rows.rows() - panel.first * width)};
    if (!load<double>(rows, own, {cells.data(), width})) fail_not_finite(rows);
    longest[panel.first] = RowVector::Map(&cells[cols_ * width], own.count).maxCoeff();
  });
  for (const double square : longest) longest_ = std::max(longest_, square);
  for (Index i = 0; kind_ == precomputed && i < rows.rows(); ++i) {
    largest_ = std::max(largest_, std::abs(rows(i, i)));
  }
  if (kind_ == linear) largest_ = longest_;
  if (kind_ == poly) largest_ = std::pow(longest_ + std::abs(kernel.coef0), kernel.degree);
  if (!(largest_ < 1e100)) fail({"the kernel overflows; rescale the data, or lower gamma"});
  // A product is the faster route to a distance, but cancels digits between long rows.
  by_differences_ = kind_ == rbf && (cols_ <= 4 || longest_ > 100);
}

double KernelFunction::float_error() const {
  const double spread = by_differences_ ? std::sqrt(longest_) : kind_ == linear ? 0 : longest_;
  return 1e-7 * largest_ * (1 + (kind_ == poly ? kernel_.degree : spread / 4));
}

template <class T>
bool KernelFunction::load(const DataView& data, RowSet rows, Padded<T> panel) const {
  load_lanes(data, rows, {0, cols_}, origin_, panel);
  Pack<T> poison = T{0};
  for (Index i = 0; i < rows.count; i += simd::lanes<T>) {
    Pack<T> sums[2] = {T{0}, T{0}};
    for (Index j = 0; j < cols_; ++j) {
      const Pack<T> cell = Pack<T>::load(panel.row(j) + i);
      sums[1] = std::exchange(sums[0], fma(cell, cell, sums[1]));
    }
    const Pack<T> square = sums[0] + sums[1];
    square.store(panel.row(cols_) + i);
    poison = poison | (square * T{4} - square * T{4});
  }
  return poison.sum() == 0;
}

template <class T>
void KernelFunction::evaluate(Padded<const T> left, Index rows, Padded<const T> right, Index lanes,
                              Padded<T> out) const {
  product_in_runs<T>(left.view(cols_, rows).transposed(), right, lanes, out,
                     by_differences_ ? Term::squared_difference : Term::product);
  const auto finish = [&](auto function) {
    for (Index j = 0; j < lanes; j += simd::lanes<T>) {
      const Pack<T> square = Pack<T>::load(right.row(cols_) + j);
      const T* const squares = left.row(cols_);
      T* cell = out.data + j;
      for (Index i = 0, stride = out.stride; i < rows; ++i, cell += stride) {
        function(Pack<T>::load(cell), square + squares[i]).store(cell);
      }
    }
  };
  const Pack<T> offset = static_cast<T>(kernel_.coef0);
  if (by_differences_) {
    finish([](Pack<T> square, Pack<T>) { return simd::exp_of_negative(square * T{-1}); });
  } else if (kind_ == rbf) {
    finish([](Pack<T> dot, Pack<T> squares) { return simd::exp_of_negative(dot + dot - squares); });
  } else if (kind_ == sigmoid) {
    finish([&](Pack<T> dot, Pack<T>) { return simd::tanh(dot + offset); });
  } else if (kind_ == poly) {
    finish([&, degree = kernel_.degree](Pack<T> dot, Pack<T>) {
      Pack<T> power = T{1}, base = dot + offset;
      for (Index bits = degree; bits > 0; bits /= 2, base = base * base) {
        if (bits % 2) power = power * base;
      }
      return power;
    });
  }
}

template <class T>
KernelPanels<T>::KernelPanels(const KernelFunction& function, const DataView& data, RowSet rows)
    : cells_(ceil_div(rows.count, width), (function.cols() + 1) * width) {
  parallel_blocks(rows.count, width, function.cols(), [&](Range part) {
    function.load<T>(data, rows.part(part), {&cells_(part.first / width, 0), width});
  });
}

template bool KernelFunction::load(const DataView&, RowSet, Padded<float>) const;
template bool KernelFunction::load(const DataView&, RowSet, Padded<double>) const;
template void KernelFunction::evaluate(Padded<const float>, Index, Padded<const float>, Index,
                                       Padded<float>) const;
template void KernelFunction::evaluate(Padded<const double>, Index, Padded<const double>, Index,
                                       Padded<double>) const;
template class KernelPanels<float>;
template class KernelPanels<double>;

}  // namespace covary
