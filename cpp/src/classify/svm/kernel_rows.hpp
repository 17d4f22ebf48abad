#pragma once

#include "classify/svm/dual.hpp"
#include "classify/svm/gram.hpp"

namespace covary {

/// The kernel of one dual problem. It keeps the rows of free multipliers, which keep changing.
template <class T>
class KernelRows {
 public:
  KernelRows(const Gram<T>& gram, const Dual& dual, double cache_bytes)
      : gram_(gram), dual_(dual), stride_(odd_stride<T>(dual.size())), kept_(dual.size()) {
    constexpr double least_cycles = 2;  // A cheaper entry is computed as fast as it is fetched.
    if (const Padded<const T> table = gram.table_of(dual.rows); table.data) {
      for (Index i = 0; i < dual.size(); ++i) kept_[i] = table.row(i);
      used_ = dual.size();
      return;
    }
    if (gram.cycles() < least_cycles) return;
    room_ = static_cast<Index>(std::min<double>(cache_bytes / sizeof(T) / stride_, dual.size()));
    cache_ = Reserve<T>(room_ * stride_);
  }

  /// Whether repeated visits have cost more than dropping the cache would.
  bool is_worth_shrinking() const {
    return spent_ >= (used_ - std::ssize(spare_)) * gram_.cycles();
  }

  void fill_square(const std::vector<Index>& set, const Dual& part, Padded<double> out) const {
    constexpr Index width = Gram<T>::width;
    std::vector<Index> lacking, rows;
    parallel_blocks(part.size(), 16, 2.0 * part.size(), [&](Range some) {
      for (Index i = some.first; i < some.end(); ++i) {
        const T* const own = kept_[set[i]];
        for (Index j = 0; own && j < part.size(); ++j) out.row(i)[j] = own[set[j]];
      }
    });
    for (Index i = 0; i < part.size(); ++i) {
      if (kept_[set[i]]) continue;
      lacking.push_back(i);
      rows.push_back(part.rows[i]);
    }
    const auto right = gram_.side(rows.empty() ? rows : part.rows);
    const bool lacks_all = rows.size() == set.size();
    const auto some = gram_.side(lacks_all ? std::span<const Index>() : rows);
    const auto& left = lacks_all ? right : some;
    parallel_for(left.panel_count(), gram_.cycles() * left.count * right.count / 4,
                 [&](Index down) {
                   alignas(64) T tile[width * width];
                   for (Index across = 0; across < right.panel_count(); ++across) {
                     gram_.fill(left, down, right, across, {tile, width});
                     for (Index i = 0; i < left.size(down); ++i) {
                       double* const target = out.row(lacking[down * width + i]) + across * width;
                       for (Index j = 0; j < right.size(across); j += simd::lanes<double>) {
                         simd::Pack<double>::load(tile + i * width + j).store(target + j);
                       }
                     }
                   }
                 });
    for (Index i = 0; i < part.size(); ++i) {
      std::fill(out.row(i) + part.size(), out.row(i) + simd::padded<double>(part.size()), 0.0);
    }
  }

  /// Gives `dual` the multipliers of `part`, and the gradient that goes with them.
  void update(Dual& dual, const std::vector<Index>& set, const Dual& part) {
    constexpr double fetch_cycles = 0.4, selection_cycles = 10;
    std::vector<Index> rows;
    Vector amounts;
    std::vector<T*> copies;
    std::vector<std::pair<const T*, T>> fetched;
    std::vector<Index> bound;
    spent_ += selection_cycles;
    for (Index i = 0; i < part.size(); ++i) {
      const double before = std::exchange(dual.multipliers[set[i]], part.multipliers[i]);
      if (before == part.multipliers[i]) continue;
      const T*& own = kept_[set[i]];
      spent_ += own ? fetch_cycles : (before != 0) * gram_.cycles();
      if (own) {
        fetched.emplace_back(own, part.multipliers[i] - before);
        if (!part.is_free(i) && room_ > 0) bound.push_back(set[i]);
        continue;
      }
      rows.push_back(part.rows[i]);
      amounts.push_back(part.multipliers[i] - before);
      own = copies.emplace_back(part.is_free(i) ? take_room() : nullptr);
    }
    subtract_fetched(fetched, dual.gradient);
    if (!rows.empty()) {
      if (!all_) all_ = gram_.side(dual_.rows);
      gram_.subtract(gram_.side(rows), amounts, *all_, dual.gradient.data(), copies);
    }
    for (const Index place : bound) {
      spare_.push_back(cache_.data() + (std::exchange(kept_[place], nullptr) - cache_.data()));
    }
  }

 private:
  T* take_room() {
    if (spare_.empty()) return used_ < room_ ? cache_.data() + used_++ * stride_ : nullptr;
    T* const row = spare_.back();
    spare_.pop_back();
    return row;
  }

  static void subtract_fetched(const std::vector<std::pair<const T*, T>>& fetched, Vector& values) {
    constexpr Index block = 1024;
    if (fetched.empty()) return;
    parallel_blocks(std::ssize(values), block, 0.3 * fetched.size(), [&](Range part) {
      alignas(64) T sums[block] = {};
      for (const auto& [row, amount] : fetched) {
        for (Index j = 0; j < part.count; j += simd::lanes<T>) {
          fma(simd::Pack<T>::load(row + part.first + j), amount, simd::Pack<T>::load(sums + j))
              .store(sums + j);
        }
      }
      for (Index j = 0; j < part.count; ++j) values[part.first + j] -= sums[j];
    });
  }

  const Gram<T>& gram_;
  const Dual& dual_;
  std::optional<typename Gram<T>::Side> all_;
  Index stride_;
  Reserve<T> cache_;
  Index room_ = 0;
  Index used_ = 0;
  std::vector<const T*> kept_;
  std::vector<T*> spare_;
  double spent_ = 0;  ///< In cycles for each row of the problem.
};

}  // namespace covary
