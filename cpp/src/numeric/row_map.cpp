#include "numeric/row_map.hpp"

#include <cmath>

#include "numeric/long_rows.hpp"
#include "numeric/prefetch.hpp"

namespace covary {

RowMap::RowMap(Origin origin, RowMatrix weights, RowVector bias, Term term)
    : origin_(std::move(origin)),
      weights_(std::move(weights)),
      float_weights_(weights_.cast<float>()),
      bias_(bias.size() > 0 ? std::move(bias) : RowVector::Zero(weights_.rows())),
      term_(term) {}

template <class T>
bool RowMap::apply(const DataView& data, RowSet rows, Padded<T> tile) const {
  using Pack = simd::Pack<T>;
  const Index stride = simd::padded<T>(rows.count);
  const MatrixView<const T> weights =
      view(std::get<const RowCells<T>&>(std::tie(weights_, float_weights_)));
  if (term_ == Term::product && are_long_rows<T>(inputs(), outputs())) {
    long_row_products<T>(data, rows, origin_, weights, tile);
  } else {
    const Scratch<T> cells(inputs() * stride);
    const Padded<T> centred{cells.data(), stride};
    load_lanes(data, rows, {0, inputs()}, origin_, centred);
    panel_product<T>(weights, centred, stride, tile, Update::assign, term_, rows_after(data, rows));
  }
  Pack poison = T{0};  // Stays zero unless an output is NaN or infinite.
  for (Index j = 0; j < outputs(); ++j) {
    const Pack bias = static_cast<T>(bias_[j]);
    for (Index i = 0; i < stride; i += simd::lanes<T>) {
      const Pack output = Pack::load(tile.row(j) + i) + bias;
      output.store(tile.row(j) + i);
      poison = poison | (output - output);
    }
  }
  return poison.sum() == 0;
}

template bool RowMap::apply(const DataView&, RowSet, Padded<float>) const;
template bool RowMap::apply(const DataView&, RowSet, Padded<double>) const;

void RowMap::write(const DataView& data, const OutputView& out) const {
  check_output(out, data.rows(), outputs());
  if (outputs() == 0) check_finite(data);
  for_each_tile(data, 1,
                [&]<class T>(Range rows, Padded<T> tile) { store_lanes<T>(tile, rows, out); });
}

void for_each_centred_block(const DataView& data, const Origin& origin, double cycles_per_row,
                            FunctionRef<void(Range, Eigen::Ref<RowMatrix>)> visit) {
  constexpr Index block_rows = 64;
  const Index stride = simd::padded<double>(data.cols());
  parallel_blocks(data.rows(), block_rows, cycles_per_row, [&](Range rows) {
    const Scratch<double> cells(rows.count * stride);
    load_rows<double>(data, rows, {0, data.cols()}, origin, {cells.data(), stride});
    Eigen::Map<RowMatrix> block(cells.data(), rows.count, stride);
    if (!std::isfinite(block.squaredNorm())) fail_not_finite(data);
    visit(rows, block.leftCols(data.cols()));
  });
}

}  // namespace covary
