#include "classify/svm/gram.hpp"

namespace covary {

using simd::Pack;

template <class T>
Gram<T>::Gram(const KernelFunction& function, const DataView& data)
    : function_(function), data_(data) {
  if (function.kind() == KernelFunction::precomputed) table_ = data;
}

template <class T>
void Gram<T>::tabulate(const std::vector<Index>& rows) {
  constexpr Index lanes = simd::lanes<T>;
  const Side all = side(rows);
  const Index panels = all.panel_count(), stride = odd_stride<T>(all.count);
  cells_ = Reserve<T>(simd::padded<T>(all.count) * stride);
  const Padded<T> table{cells_.data(), stride};
  parallel_for(panels, cycles() * all.count * all.count / 2, [&](Index task) {
    const Index left = task % 2 ? task / 2 : panels - 1 - task / 2;  // Long and short by turns.
    alignas(64) T tile[width * width] = {};
    for (Index right = 0; right <= left; ++right) {
      fill(all, left, all, right, {tile, width});
      for (Index i = 0; i < all.size(left); i += lanes) {
        for (Index j = 0; j < all.size(right); j += lanes) {
          Pack<T> square[lanes];
          const Padded<T> here = table.at(left * width + i, right * width + j);
          const Padded<T> mirror = table.at(right * width + j, left * width + i);
          for (Index m = 0; m < lanes; ++m) {
            (square[m] = Pack<T>::load(tile + (i + m) * width + j)).store(here.row(m));
          }
          simd::transpose(square);
          for (Index m = 0; m < lanes && right < left; ++m) square[m].store(mirror.row(m));
        }
      }
    }
  });
  places_.resize(data_.rows());
  for (Index i = 0; i < all.count; ++i) places_[rows[i]] = i;
  table_ = table.view(all.count, all.count);
  tabulated_ = rows;
}

template <class T>
Padded<const T> Gram<T>::table_of(const std::vector<Index>& rows) const {
  return {rows == tabulated_ ? cells_.data() : nullptr, odd_stride<T>(std::ssize(rows))};
}

template <class T>
typename Gram<T>::Side Gram<T>::side(std::span<const Index> rows) const {
  const Index count = std::ssize(rows);
  if (!table_) return {count, KernelPanels<T>(function_, data_, {rows.data(), count}), {}};
  Side result{count, {}, {rows.begin(), rows.end()}};
  for (Index i = 0; i < count && !places_.empty(); ++i) result.places[i] = places_[rows[i]];
  return result;
}

template <class T>
void Gram<T>::fill(const Side& left, Index left_panel, const Side& right, Index right_panel,
                   Padded<T> out) const {
  const Index rows = left.size(left_panel), lanes = right.size(right_panel);
  if (!table_) {
    return function_.evaluate(left.panels[left_panel], rows, right.panels[right_panel], lanes, out);
  }
  const std::span places(&right.places[right_panel * width], lanes);
  const auto is_gap = [](Index a, Index b) { return b != a + 1; };
  const bool is_run = lanes == width && std::ranges::adjacent_find(places, is_gap) == places.end();
  table_->visit([&](auto table) {
    if (table.row_stride == 1) table = table.transposed();
    for (Index i = 0; i < rows; ++i) {
      const auto* const source = &table(left.places[left_panel * width + i], 0);
      T* __restrict const target = out.row(i);
      if (is_run && table.col_stride == 1) {
        for (Index j = 0; j < width; ++j) target[j] = static_cast<T>(source[places[0] + j]);
        continue;
      }
      for (Index j = 0; j < lanes; ++j)
        target[j] = static_cast<T>(source[places[j] * table.col_stride]);
      std::fill(target + lanes, target + simd::padded<T>(lanes), T{0});
    }
  });
}

template <class T>
void Gram<T>::subtract(const Side& left, std::span<const double> amounts, const Side& right,
                       double* values, std::span<T* const> copies) const {
  const std::vector<T> factors(amounts.begin(), amounts.end());
  parallel_blocks(right.panel_count(), 1, cycles() * width * left.count, [&](Range own) {
    const Index first = own.first * width, lanes = right.size(own.first);
    alignas(64) T tile[width * width], sums[width];
    for (Index panel = 0; panel < left.panel_count(); ++panel) {
      fill(left, panel, right, own.first, {tile, width});
      panel_product<T>({&factors[panel * width], 1, left.size(panel)}, {tile, width}, lanes,
                       {sums, width});
      for (Index j = 0; j < lanes; ++j) values[first + j] -= sums[j];
      for (Index i = 0; i < left.size(panel) && !copies.empty(); ++i) {
        T* const copy = copies[panel * width + i];
        for (Index j = 0; copy && j < lanes; j += simd::lanes<T>) {
          Pack<T>::load(tile + i * width + j).store(copy + first + j);
        }
      }
    }
  });
}

template <class T>
void Gram<T>::subtract(std::span<const Index> left, std::span<const double> amounts,
                       std::span<const Index> right, std::span<double> values) const {
  const Index piece = width * std::clamp<Index>(4096 / function_.cols(), 16, 256);
  for_each_block({0, std::ssize(left)}, piece, [&](Range down) {
    const Side rows = side(left.subspan(down.first, down.count));
    for_each_block({0, std::ssize(right)}, piece, [&](Range across) {
      subtract(rows, amounts.subspan(down.first, down.count),
               side(right.subspan(across.first, across.count)), &values[across.first]);
    });
  });
}

template class Gram<float>;
template class Gram<double>;

}  // namespace covary
