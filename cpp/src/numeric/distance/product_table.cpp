#include "numeric/distance/product_table.hpp"

#include <algorithm>
#include <cmath>

#include "base/machine.hpp"
#include "base/scratch.hpp"
#include "numeric/sampling.hpp"
#include "numeric/tiles.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>, step = Table::step;

/// A key is kept if it is this share of the centred rows' squares, and far from underflow.
constexpr double least_share = 1.0 / 64;
template <class T>
constexpr double least_key = std::is_same_v<T, float> ? 1e-20 : 1e-250;

constexpr Index sample_size = 16;

/// In each column, the cell nearest the mean. Whole numbers stay whole, and so their ties exact.
RowVector centre_of(const RowMatrix& sample) {
  const RowVector mean = sample.colwise().mean();
  RowVector centre = sample.row(0);
  for (const auto row : sample.rowwise()) {
    centre = ((row - mean).array().abs() < (centre - mean).array().abs()).select(row, centre);
  }
  return centre;
}

bool has_many_near_pairs(const RowMatrix& centred) {
  constexpr Index most = 4;  // Of 120 pairs. One that is near costs as much as 8 others.
  const RowMatrix products = product(centred, centred.transpose());
  Index near = 0;
  for (Index i = 0; i < centred.rows(); ++i) {
    for (Index j = 0; j < i; ++j) {
      const double squares = products(i, i) + products(j, j);
      near += squares - 2 * products(i, j) <= least_share * squares;
    }
  }
  return near > most;
}

/// Centred, in panels with a lane for each row.
template <class T>
struct Side {
  Side(const Matrix& source, const Origin& origin)
      : rows(source), squares(round_up(rows.rows(), step)), cells(squares.size(), rows.cols()) {
    detail::expect_to_fill(cells.data(), cells.size() * sizeof(T));
    parallel_blocks(squares.size() / step, 1, 2.0 * step * rows.cols(), [&](Range panel) {
      const Index first = panel.first * step;
      Index listed[step];
      for (Index i = 0; i < step; ++i) listed[i] = std::min(first + i, rows.rows() - 1);
      const Padded<T> tile{&cells(first, 0), step};
      load_lanes(rows, {listed, step}, {0, rows.cols()}, origin, tile);
      Pack sums[step / lanes];
      std::ranges::fill(sums, 0.0);
      for_each_block({0, rows.cols()}, run_length, [&](Range run) {
        for (Index i = 0; i < step; i += lanes) {
          Pack sum = 0.0;
          for (Index col = run.first; col < run.end(); ++col) {
            const Pack cell = Pack::load(tile.row(col) + i);
            sum = fma(cell, cell, sum);
          }
          sums[i / lanes] = sums[i / lanes] + sum;
        }
      });
      for (Index i = 0; i < step; i += lanes) sums[i / lanes].store(&squares[first + i]);
    });
  }

  /// From column `col` on, of the panel that starts at `row`.
  Padded<const T> at(Index row, Index col) const {
    return {cells.data() + row * rows.cols() + col * step, step};
  }

  const Matrix& rows;
  RowVector squares;
  RowCells<T> cells;
};

template <class T>
class ProductTable : public Table {
 public:
  ProductTable(const Measure& measure, const Matrix& rows, const Matrix& reference,
               const Origin& origin)
      : Table(rows.rows(), reference.rows()),
        measure_(measure),
        reference_(reference, origin),
        own_(&rows == &reference ? reference_ : others_.emplace(rows, origin)) {}

  void fill(Range rows, Range cols, Padded<double> out) const override {
    const Index width = round_up(cols.count, step);
    const Scratch<T> cells(rows.count * (width + simd::lanes<T>));
    const Padded<T> products{cells.data(), width + simd::lanes<T>};
    multiply(rows, cols, products);
    for (Index i = 0, row = rows.first; i < rows.count; ++i, ++row) {
      for (Index j = 0; j < cols.count; j += lanes) {
        const Pack squares = Pack::load(&reference_.squares[cols.first + j]) + own_.squares[row];
        const Pack key = fma(Pack::load(products.row(i) + j), -2.0, squares);
        ((measure_.takes_root ? sqrt(key) : key) * measure_.factor).store(out.row(i) + j);
        for (auto near = bits_at_most(key, fma(squares, least_share, least_key<T>)); near;
             near &= near - 1) {
          const Index lane = j + std::countr_zero(near);
          if (lane < cols.count) out.row(i)[lane] = at(row, cols.first + lane);
        }
      }
    }
  }

  double at(Index row, Index col) const override {
    return measure_.distance(
        (as_eigen(own_.rows).row(row) - as_eigen(reference_.rows).row(col)).squaredNorm());
  }
  double cycles() const override { return 1 + product_cycles<T>(2.0 * own_.rows.cols()); }

  bool may_overflow() const {
    const double squares = own_.squares.sum() + reference_.squares.sum();
    return !std::isfinite(measure_.distance(4 * squares));
  }

 private:
  /// A run of the rows stays in the cache, while that of each panel of `cols` passes once.
  void multiply(Range rows, Range cols, Padded<T> products) const {
    for_each_block({0, own_.rows.cols()}, run_length, [&](Range run) {
      for_each_block(cols, step, [&](Range across) {
        const bool is_last = across.end() == cols.end();
        const Upcoming next = Upcoming::of((is_last ? reference_.at(cols.first, run.end())
                                                    : reference_.at(across.end(), run.first))
                                               .data,
                                           run.count * step);
        for_each_block(rows, step, [&](Range down) {
          const Range part{down.first - rows.first, down.count};
          panel_product<T>(own_.at(down.first, run.first).view(run.count, down.count).transposed(),
                           reference_.at(across.first, run.first), step,
                           products.at(part.first, across.first - cols.first),
                           run.first ? Update::add : Update::assign, Term::product,
                           next.part(part, rows.count));
        });
      });
    });
  }

  Measure measure_;
  Side<T> reference_;
  std::optional<Side<T>> others_;
  const Side<T>& own_;
};

}  // namespace

std::unique_ptr<Table> product_table(const Space& space, const Matrix& rows,
                                     const Matrix& reference, Precision precision) {
  constexpr Index least_cols = 64, least_rows = 128;
  const Measure measure(space);
  if (measure.sum != Sum::squares || space.cols < least_cols || reference.rows() < least_rows) {
    return nullptr;
  }
  const Matrix drawn =
      gather_rows(reference, representative_rows(reference.rows(), {}, sample_size).rows);
  RowMatrix sample = as_eigen(drawn);
  const RowVector centre = centre_of(sample);
  sample.rowwise() -= centre;
  if (has_many_near_pairs(sample)) return nullptr;
  return with_precision(
      is_angular(space) ? precision : Precision::float64, [&]<class T>() -> std::unique_ptr<Table> {
        auto table =
            std::make_unique<ProductTable<T>>(measure, rows, reference, Origin(to_vector(centre)));
        return table->may_overflow() ? nullptr : std::move(table);
      });
}

}  // namespace covary
