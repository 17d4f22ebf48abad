#pragma once

#include <cmath>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/centred.hpp"

namespace covary {

/// Sums B'B and the groups' sums. A slab of rows is loaded, and each panel of its columns is
/// multiplied with the panels up to it.
template <class T>
class PanelProducts {
 public:
  static constexpr Index panel = panel_width<T>;

  explicit PanelProducts(const Centred& b)
      : b_(b),
        width_(simd::padded<T>(b.cols())),
        panels_(ceil_div(width_, panel)),
        groups_(b.groups.classes()),
        cells_(RowVector::Zero(offset(panels_) + groups_ * (width_ + 1))) {}

  /// The most parts that are worth cutting the columns into.
  static Index most_parts(const Centred& b) { return b.cols() / (2 * panel) + 1; }

  /// Adds `rows` to one of `parts` sets of panels. Each part loads the columns that it needs for
  /// itself, so parts may run at once and share nothing, and the cut changes no bits.
  void add(Range rows, Index part, Index parts) {
    const auto edge = [&](Index index) {  // Equal areas of the triangle.
      return index == parts ? panels_
                            : std::lround(std::sqrt(1.0 * index / parts) * width_ / panel);
    };
    const Index first = edge(part), end = edge(part + 1);
    if (first == end) return;
    // Narrow slabs are rows that fit the L1 cache. Wide ones are stored panel by panel, so that the
    // kernel reads both operands in order; float slabs are deeper, to pay for widening their sums.
    constexpr Index narrow_bytes = 32 << 10, wide_rows = std::is_same_v<T, float> ? 384 : 128;
    const bool narrow = width_ <= 6 * panel;
    const Index depth =
        std::min(rows.count, narrow ? std::clamp<Index>(narrow_bytes / sizeof(T) / width_, 128, 256)
                                    : wide_rows);
    const Index cols = std::min(b_.cols(), end * panel), stride = odd_stride<T>(width_);
    const Scratch<T> cells(depth * (narrow ? stride : end * panel));
    const Slab slab{{cells.data(), narrow ? stride : panel}, narrow ? panel : depth * panel};
    for_each_block(rows, depth, [&](Range block) {
      narrow ? b_.load(block, {0, cols}, slab.first) : load_panels(block, cols, slab);
      if (!b_.transposed && end == panels_) add_weights(block);
      const Index calls = calls_before(end) - calls_before(first) -
                          (end * tile_packs - ceil_div(cols, simd::lanes<T>));
      BlockFetcher next = b_.fetcher({block.end(), depth}, cols, calls);
      // A few panels stay in the L2 cache, while each panel before them passes once.
      constexpr Index l2_bytes = 300 << 10;
      const Index most_held = l2_bytes / (depth * panel * sizeof(T));
      for_each_block({first, end - first}, most_held, [&](Range held) {
        if (!narrow) check_cancelled();
        for (Index left = 0; left < held.end(); ++left) {
          for (Index index = std::max(left, held.first); index < held.end(); ++index) {
            add_products(slab, block.count, left, index, next);
          }
          if (left >= held.first && !b_.transposed) add_sums(slab, block, left);
        }
      });
    });
  }

  void merge(const PanelProducts& other) { cells_ += other.cells_; }

  CrossProducts finish() {
    const Index cols = b_.cols();
    CrossProducts result{Matrix(cols, cols),
                         Eigen::Map<RowMatrix>(sums().data, groups_, width_).leftCols(cols),
                         cells_.tail(groups_)};
    parallel_for(panels_, 2.0 * cols * cols, [&](Index index) {
      const Index first = index * panel, end = std::min(cols, first + panel);
      for (Index i = 0; i < end; ++i) {
        for (Index j = std::max(i, first); j < end; ++j) {
          result.products(i, j) = result.products(j, i) = products(index).row(i)[j - first];
        }
      }
    });
    return result;
  }

 private:
  struct Slab {
    Padded<T> first;
    Index panel_step;

    Padded<T> operator[](Index index) const { return first.at(0, index * panel_step); }
  };

  static Index offset(Index index) { return index * (index + 1) / 2 * panel * panel; }
  Padded<double> products(Index index) { return {cells_.data() + offset(index), panel}; }
  Padded<double> sums() { return {cells_.data() + offset(panels_), width_}; }
  Index panel_cols(Index index) const { return std::min(panel, b_.cols() - index * panel); }

  void load_panels(Range block, Index cols, const Slab& slab) const {
    const Index step = b_.loads_by_transposing() ? block.count : 16;  // Rows read side by side.
    for (Index first = 0; first < block.count; first += step) {
      const Range rows{block.first + first, std::min(step, block.count - first)};
      for (Index index = 0; index * panel < cols; ++index) {
        b_.load(rows, {index * panel, panel_cols(index)}, slab[index].at(first, 0));
      }
    }
  }

  /// How many calls of the kernel the panels before `index` take.
  static Index calls_before(Index index) { return index * (index - 1) / 2 + index * tile_packs; }

  void add_products(const Slab& slab, Index depth, Index left, Index index, BlockFetcher& next) {
    constexpr Index cached_sums = 64 << 10;
    const Index cols = panel_cols(index);
    // Rows `rows` of the square for the panels `left` and `index`, from column `skip` on.
    const auto add_block = [&](Range rows, Index skip) {
      const MatrixView<const T> a =
          slab[left].at(0, rows.first).view(depth, rows.count).transposed();
      next.step();
      const Padded<double> target = products(index).at(left * panel + rows.first, skip);
      // By turns, the next panel on the left and the next square's sums.
      Upcoming later;
      if (left < index && cells_.size() > cached_sums) {
        later = index % 2 ? Upcoming::of(slab[left + 1].data, depth * panel)
                          : Upcoming::of(target.row(panel), panel * panel);
      }
      if constexpr (std::is_same_v<T, double>) {
        panel_product<T>(a, slab[index].at(0, skip), cols - skip, target, Update::add,
                         Term::product, later);
      } else {
        alignas(64) T square[panel * panel];
        panel_product<T>(a, slab[index].at(0, skip), cols - skip, {square, panel}, Update::assign,
                         Term::product, later);
        for (Index i = 0; i < rows.count; ++i) {
          for (Index j = 0; j < cols - skip; j += simd::lanes<double>) {
            simd::Pack<double>::load(square + i * panel + j).add_to(target.row(i) + j);
          }
        }
      }
    };
    if (left < index) return add_block({0, panel}, 0);
    for (Index j = 0; j < cols; j += simd::lanes<T>) {
      add_block({j, std::min(simd::lanes<T>, cols - j)}, j);
    }
  }

  void add_weights(Range block) {
    double* totals = cells_.data() + cells_.size() - groups_;
    if (b_.weights.empty() && groups_ == 1) {
      totals[0] += static_cast<double>(block.count);
      return;
    }
    for (Index i = block.first; i < block.end(); ++i) {
      totals[b_.groups[b_.source_row(i)]] += weight_of(b_.weights, b_.source_row(i));
    }
  }

  void add_sums(const Slab& slab, Range block, Index index) {
    const Index cols = panel_cols(index);
    const Padded<T> tile = slab[index];
    const Padded<double> totals = sums().at(0, index * panel);
    if (b_.weights.empty() && groups_ == 1) {
      const T one = 1;
      alignas(64) T sum[panel];
      panel_product<T>({&one, 1, block.count, 0, 0}, tile, cols, {sum, panel});
      for (Index j = 0; j < cols; ++j) totals.data[j] += sum[j];
      return;
    }
    for (Index i = 0; i < block.count; ++i) {
      const Index row = b_.source_row(block.first + i);
      const simd::Pack<double> root = b_.weights.empty() ? 1 : std::sqrt(b_.weights[row]);
      double* total = totals.row(b_.groups[row]);
      for (Index j = 0; j < cols; j += simd::lanes<double>) {
        fma(root, simd::Pack<double>::load(tile.row(i) + j), simd::Pack<double>::load(total + j))
            .store(total + j);
      }
    }
  }

  const Centred& b_;
  Index width_;
  Index panels_;
  Index groups_;
  RowVector cells_;  ///< The upper triangle by panels, then the groups' sums, then their weights.
};

}  // namespace covary
