#include "numeric/prefetch.hpp"

namespace covary {

Upcoming rows_after(const DataView& data, RowSet rows) {
  return data.visit([&]<class In>(MatrixView<const In> cells) -> Upcoming {
    constexpr Index near_bytes = 1 << 20;
    const Index first = rows.first + rows.count, row_bytes = cells.cols * sizeof(In);
    if (rows.list || first >= cells.rows || cells.rows * row_bytes <= near_bytes ||
        cells.col_stride != 1 || cells.row_stride != cells.cols) {
      return {};
    }
    return Upcoming::of(&cells(first, 0), std::min(rows.count, cells.rows - first) * cells.cols);
  });
}

BlockFetcher::BlockFetcher(const DataView& data, Range rows, Range cols, Index steps) {
  data.visit([&]<class In>(MatrixView<const In> cells) {
    const Index height = std::min(rows.end(), cells.rows) - rows.first;
    const Index width = std::min(cols.end(), cells.cols) - cols.first;
    if (height <= 0 || width <= 0 || is_cached(cells)) return;
    auto runs = cells.block(rows.first, cols.first, height, width);
    if (runs.col_stride != 1) runs = runs.transposed();
    if (runs.col_stride != 1) return;
    if (runs.row_stride == runs.cols) runs = {runs.data, 1, runs.rows * runs.cols};
    first_ = reinterpret_cast<const char*>(runs.data);
    run_bytes_ = runs.cols * Index{sizeof(In)};
    run_stride_ = runs.row_stride * Index{sizeof(In)};
    runs_left_ = runs.rows;
    lines_per_step_ = ceil_div(runs.rows * ceil_div(run_bytes_, line), steps);
  });
}

}  // namespace covary
