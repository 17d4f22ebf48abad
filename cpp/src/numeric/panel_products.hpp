// B'B in one pass. A slab of rows is loaded, and each panel of columns is multiplied with the
// panels up to it. Tall data is cut into chunks of rows with sums of their own; when those sums
// would be large, there is one chunk, and the threads share out each slab's panels.
#include <cmath>
#include <vector>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/centred.hpp"

namespace covary {
namespace {

using simd::lanes;
using simd::Pack;

template <class T>
class Accumulator {
 public:
  static constexpr Index panel = panel_width<T>;

  explicit Accumulator(const Centred& b)
      : b_(b),
        width_(simd::padded<T>(b.cols())),
        panels_(ceil_div(width_, panel)),
        groups_(b.groups.classes()),
        cells_(RowVector::Zero(offset(panels_) + groups_ * (width_ + 1))) {}

  void add(Range rows) {
    // Narrow slabs are rows that fit the L1 cache. Wide ones are stored panel by panel, so that the
    // kernel reads both operands in order.
    constexpr Index narrow_bytes = 32 << 10, wide_rows = 192;
    const bool narrow = width_ <= 4 * panel;
    const Index depth =
        std::min(rows.count, narrow ? std::clamp<Index>(narrow_bytes / sizeof(T) / width_, 96, 256)
                                    : wide_rows);
    const Scratch<T> cells(depth * panels_ * panel);
    const Slab slab{{cells.data(), narrow ? width_ : panel}, narrow ? panel : depth * panel};
    for_each_block(rows, depth, [&](Range block) {
      narrow ? b_.load(block, slab.first) : load_panels(block, slab);
      if (!b_.transposed) add_weights(block);
      const double cycles = product_cycles<T>(0.5 * block.count * width_ * width_);
      parallel_for(panels_, cycles, [&](Index task) {
        // Long and short panels alternate, so that every thread's share is about equal.
        const Index index = task % 2 ? task / 2 : panels_ - 1 - task / 2;
        add_products(slab, block.count, index);
        if (!b_.transposed) add_sums(slab, block, index);
      });
    });
  }

  void merge(const Accumulator& other) { cells_ += other.cells_; }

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

  void load_panels(Range block, const Slab& slab) const {
    const Index step =
        b_.transposed || b_.data.visit([](auto x) { return x.row_stride == 1; }) ? 2 * lanes<T> : 4;
    parallel_blocks(block.count, step, static_cast<double>(width_), [&](Range part) {
      const Scratch<T> cells(step * (width_ + lanes<T>));
      const Padded<T> tile{cells.data(), (width_ / lanes<T> | 1) * lanes<T>};
      b_.load({block.first + part.first, part.count}, tile);
      for (Index j = 0; j < width_; j += lanes<T>) {
        const Padded<T> target = slab[j / panel].at(part.first, j % panel);
        for (Index i = 0; i < part.count; ++i) Pack<T>::load(tile.row(i) + j).store(target.row(i));
      }
    });
  }

  void add_products(const Slab& slab, Index depth, Index index) {
    const Index cols = panel_cols(index);
    // Rows `rows` of the square for the panels `left` and `index`, from column `skip` on.
    const auto add_block = [&](Index left, Range rows, Index skip) {
      const MatrixView<const T> a =
          slab[left].at(0, rows.first).view(depth, rows.count).transposed();
      const Padded<double> target = products(index).at(left * panel + rows.first, skip);
      if constexpr (std::is_same_v<T, double>) {
        panel_product<T>(a, slab[index].at(0, skip), cols - skip, target, Update::add);
      } else {
        alignas(64) T square[panel * panel];
        panel_product<T>(a, slab[index].at(0, skip), cols - skip, {square, panel});
        for (Index i = 0; i < rows.count; ++i) {
          for (Index j = 0; j < cols - skip; j += lanes<double>) {
            Pack<double>::load(square + i * panel + j).add_to(target.row(i) + j);
          }
        }
      }
    };
    for (Index left = 0; left < index; ++left) add_block(left, {0, panel}, 0);
    for (Index j = 0; j < cols; j += lanes<T>)
      add_block(index, {j, std::min(lanes<T>, cols - j)}, j);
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
      const Pack<double> root = b_.weights.empty() ? 1 : std::sqrt(b_.weights[row]);
      double* total = totals.row(b_.groups[row]);
      for (Index j = 0; j < cols; j += lanes<double>) {
        fma(root, Pack<double>::load(tile.row(i) + j), Pack<double>::load(total + j))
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

}  // namespace

CrossProducts cross_products(const Centred& b, Precision precision) {
  return with_precision(precision, [&]<class T>() {
    // At this many rows for each row of a chunk's sums, all the sums are under 4% of the input.
    constexpr Index rows_per_sum = 32;
    const double width = static_cast<double>(simd::padded<T>(b.cols()));
    const double cycles = b.rows() * (width / 2 + 4 + product_cycles<T>(width * width / 2));
    const Index most = b.rows() / (rows_per_sum * (b.cols() + b.groups.classes()));
    const Index chunks = task_count(cycles, std::min<Index>(most, 32));
    std::vector<std::optional<Accumulator<T>>> parts(chunks);
    parallel_for(chunks, cycles,
                 [&](Index chunk) { parts[chunk].emplace(b).add(share(b.rows(), chunks, chunk)); });
    for (Index chunk = 1; chunk < chunks; ++chunk) parts[0]->merge(*parts[chunk]);
    return parts[0]->finish();
  });
}

Matrix cross_products(MatrixView<const double> b) {
  if (b.rows == 0) return Matrix(b.cols, b.cols);
  return cross_products({b, Origin(Vector(b.cols))}, Precision::float64).products;
}

}  // namespace covary
