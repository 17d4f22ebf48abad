#include "numeric/distance/cosine_table.hpp"

#include "numeric/tiles.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>, step = Table::step;

Vector mean_of_some(const Matrix& rows) {
  const Index count = std::min<Index>(rows.rows(), 32);
  RowVector mean = RowVector::Zero(rows.cols());
  for (Index i = 0; i < count; ++i) mean += as_eigen(rows).row(i * rows.rows() / count);
  return to_vector(mean / count);
}

}  // namespace

CosineTable::Side::Side(const Matrix& source, const Origin& origin)
    : rows(source),
      panels(ceil_div(rows.rows(), step), step * rows.cols()),
      squares(panels.rows() * step) {
  parallel_blocks(panels.rows(), 1, 2.0 * panels.cols(), [&](Range panel) {
    Index listed[step];
    for (Index i = 0; i < step; ++i) listed[i] = std::min(panel.first * step + i, rows.rows() - 1);
    const Padded<float> tile{&panels(panel.first, 0), step};
    load_lanes(rows, {listed, step}, {0, rows.cols()}, origin, tile);
    for (Index i = 0; i < step; i += lanes) {
      Pack sum = 0.0;
      for (Index col = 0; col < rows.cols(); ++col) {
        const Pack cell = Pack::load(tile.row(col) + i);
        sum = fma(cell, cell, sum);
      }
      sum.store(&squares[panel.first * step + i]);
    }
  });
}

CosineTable::CosineTable(const Matrix& rows, const Matrix& reference)
    : Table(rows.rows(), reference.rows()),
      origin_(mean_of_some(reference)),
      reference_(reference, origin_),
      own_(&rows == &reference ? reference_ : others_.emplace(rows, origin_)) {}

double CosineTable::at(Index row, Index col) const {
  return (as_eigen(own_.rows).row(row) - as_eigen(reference_.rows).row(col)).squaredNorm() / 2;
}

void CosineTable::fill(Range rows, Range cols, Padded<double> out) const {
  // A distance is kept if it is this share of the centred rows' squares, and far from underflow.
  constexpr double least_share = 1.0 / 128, least = 1e-20;
  alignas(64) float products[step * step];
  for_each_block(cols, step, [&](Range across) {
    for_each_block(rows, step, [&](Range down) {
      const Padded<const float> left{&own_.panels(down.first / step, 0), step};
      Upcoming next;  // A small tile's step is too short to hide a request.
      if (simd::registers > 16 && across.end() < reference_.rows.rows()) {
        next =
            Upcoming::of(&reference_.panels(across.first / step + 1, 0), reference_.panels.cols());
      }
      product_in_runs<float>(left.view(own_.rows.cols(), down.count).transposed(),
                             {&reference_.panels(across.first / step, 0), step}, step,
                             {products, step}, Term::product,
                             next.part({down.first - rows.first, down.count}, rows.count));
      for (Index i = 0, row = down.first; i < down.count; ++i, ++row) {
        double* const cells = out.row(row - rows.first) + across.first - cols.first;
        for (Index j = 0; j < across.count; j += lanes) {
          const Pack squares =
              Pack::load(&reference_.squares[across.first + j]) + own_.squares[row];
          const Pack distance = squares * 0.5 - Pack::load(products + i * step + j);
          distance.store(cells + j);
          for (auto near = bits_at_most(distance, fma(squares, least_share, least)); near;
               near &= near - 1) {
            const Index lane = j + std::countr_zero(near);
            if (lane < across.count) cells[lane] = at(row, across.first + lane);
          }
        }
      }
    });
  });
}

}  // namespace covary
