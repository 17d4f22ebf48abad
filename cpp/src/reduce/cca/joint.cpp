// The blocks are copied side by side a slab of rows at a time, and the slabs' moments are merged.
#include "reduce/cca/joint.hpp"

#include <vector>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/moments.hpp"
#include "numeric/root.hpp"

namespace covary {
namespace {

using Add = FunctionRef<void(Moments&, const DataView& slab, Weights)>;

class Slabs {
 public:
  Slabs(const DataView& x, const DataView& y, Weights weights)
      : x_(x),
        y_(y),
        weights_(weights),
        cols_(x.cols() + y.cols()),
        count_(std::max<Index>(1, x.rows() / std::max(cached_cells / cols_, 4 * cols_))),
        zero_(Vector(std::max(x.cols(), y.cols()))) {
    require_memory(32.0 * ceil_div(x.rows(), count_) * cols_, "CCA", "use fewer columns");
  }

  std::vector<Moments> reduce(Add add) const {
    constexpr Index most_narrow_cols = 128;  // Wider slabs keep all threads busy by themselves.
    const double cycles = 1.0 * x_.rows() * cols_ * (2 + product_cycles<double>(cols_));
    std::vector<Moments> parts(cols_ > most_narrow_cols || count_ < 4
                                   ? 1
                                   : task_count(cycles, std::min<Index>(count_, 16)));
    try {
      parallel_for(std::ssize(parts), cycles, [&](Index task) {
        const Range own = share(count_, std::ssize(parts), task);
        for (Index slab = own.first; slab < own.end(); ++slab) {
          add_slab(share(x_.rows(), count_, slab), parts[task], add);
        }
      });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::value) throw;
      column_moments(x_, weights_);  // Names the cause by the rows and columns of x, not the slab.
      check_finite(y_, "y");
      fail({"the arithmetic overflows or underflows; rescale y"});
    }
    return parts;
  }

 private:
  static constexpr Index cached_cells = 48 << 10;

  void add_slab(Range rows, Moments& moments, Add add) const {
    check_cancelled();
    const Weights weights = weights_.empty() ? weights_ : weights_.subspan(rows.first, rows.count);
    const bool by_columns = cols_ <= 2 * simd::lanes<double> || is_column_major(x_);
    const Index stride = odd_stride<double>(by_columns ? rows.count : cols_ + simd::lanes<double>);
    const Scratch<double> cells(stride * (by_columns ? cols_ : rows.count));
    const Padded<double> tile{cells.data(), stride};
    if (by_columns) {
      load_lanes(x_, rows, {0, x_.cols()}, zero_, tile);
      load_lanes(y_, rows, {0, y_.cols()}, zero_, tile.at(x_.cols(), 0));
      add(moments, tile.view(cols_, rows.count).transposed(), weights);
    } else {
      parallel_blocks(rows.count, 64, 1.0 * cols_, [&](Range part) {
        const Range source{rows.first + part.first, part.count};
        load_rows(x_, source, {0, x_.cols()}, zero_, tile.at(part.first, 0));
        load_rows(y_, source, {0, y_.cols()}, zero_, tile.at(part.first, x_.cols()));
      });
      add(moments, tile.view(rows.count, cols_), weights);
    }
  }

  const DataView& x_;
  const DataView& y_;
  Weights weights_;
  Index cols_;
  Index count_;
  Origin zero_;
};

bool has_float32(const DataView& x, const DataView& y) {
  return x.precision() == Precision::float32 || y.precision() == Precision::float32;
}

}  // namespace

Moments joint_moments(const DataView& x, const DataView& y, Weights weights) {
  std::vector<Moments> parts =
      Slabs(x, y, weights).reduce([](Moments& moments, const DataView& slab, Weights own) {
        moments.merge(moments_of(slab, own, {}, Precision::float64));
      });
  for (std::size_t i = 1; i < parts.size(); ++i) parts[0].merge(parts[i]);
  parts[0].from_float32 = has_float32(x, y);
  return std::move(parts[0]);
}

void add_joint_rows(Moments& moments, const DataView& x, const DataView& y, Weights weights) {
  const auto add = [](Moments& part, const DataView& slab, Weights own) {
    add_rows_as_root(part, slab, own);
  };
  for (const Moments& part : Slabs(x, y, weights).reduce(add)) merge_as_root(moments, part);
  moments.from_float32 |= has_float32(x, y);
}

}  // namespace covary
