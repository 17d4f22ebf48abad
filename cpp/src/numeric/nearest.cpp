#include "numeric/nearest.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/long_rows.hpp"
#include "numeric/prefetch.hpp"

namespace covary {
namespace {

using simd::lanes;
using Pack = simd::Pack<float>;

/// Centres are screened this many at a time. A centre's place in its group rides in the lowest bits
/// of its squared distance, so finding the least also finds whose it is.
constexpr Index group_size = 64;
constexpr float float_rounding = 0x1p-24f;
constexpr float far = 1e30f;

Pack with_bits(Index bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

RowVector middle_of(const RowMatrix& centers, const RowVector& sizes) {
  const double total = sizes.sum();
  RowVector middle = RowVector::Zero(centers.cols());
  for (Index j = 0; j < centers.rows(); ++j) {
    middle += (total > 0 ? sizes[j] / total : 1.0 / centers.rows()) * centers.row(j);
  }
  return middle;
}

}  // namespace

NearestCenter::NearestCenter(const RowMatrix& centers, double factor, const RowVector& sizes)
    : factor_(factor),
      middle_(middle_of(centers, sizes)),
      screen_origin_(view(middle_), {&factor, 1}),
      exact_origin_(Vector(centers.cols()), {&factor, 1}),
      slopes_(centers.rows(), centers.cols()),
      lengths_(centers.rows()) {
  move_to(centers);
}

void NearestCenter::move_to(const RowMatrix& centers) {
  centers_ = centers * factor_;
  for (Index j = 0; j < centers.rows(); ++j) {
    const auto centred = (centers.row(j) - middle_) * factor_;
    slopes_.row(j) = (-2 * centred).cast<float>();
    lengths_[j] = static_cast<float>(centred.squaredNorm());
  }
}

double NearestCenter::factor_for(const RowMatrix& centers) {
  const double spread = (centers.rowwise() - centers.row(0)).cwiseAbs().maxCoeff();
  return unit_factor(spread > 0 ? spread : centers.cwiseAbs().maxCoeff());
}

double NearestCenter::cycles_per_row() const {
  return 4 + 0.5 * centers_.cols() +
         product_cycles<float>(centers_.rows() * (centers_.cols() + 6.0));
}

void NearestCenter::find(const DataView& data, RowSet rows, Found found) const {
  Index doubtful[batch], count = 0;
  const Index tile_rows =
      lanes_per_tile<float>(data.cols() + std::min(group_size, centers_.rows()));
  for (Index first = 0; first < rows.count; first += tile_rows) {
    const Range part{first, std::min(tile_rows, rows.count - first)};
    count += screen(data, rows.part(part), first, found, doubtful + count);
  }
  const Index exact_rows = lanes_per_tile<double>(data.cols() + centers_.rows());
  for (Index first = 0; first < count; first += exact_rows) {
    confirm(data, rows, doubtful + first, std::min(exact_rows, count - first), found);
  }
}

void NearestCenter::find_all(const DataView& data, Found found) const {
  const double cycles = cycles_per_row() * data.rows();
  const Index tasks = task_count(cycles, std::min<Index>(256, data.rows() / panel_width<float>));
  parallel_for(tasks, cycles, [&](Index task) {
    for_each_block(share(data.rows(), tasks, task, panel_width<float>), batch,
                   [&](Range rows) { find(data, rows, found.from(rows.first)); });
  });
}

/// Fills `found` from `offset` on, and lists the positions that are too close to call.
Index NearestCenter::screen(const DataView& data, RowSet rows, Index offset, Found found,
                            Index* doubtful) const {
  const Index cols = data.cols(), centers = centers_.rows();
  const Index stride = simd::padded<float>(rows.count), groups = std::min(group_size, centers);
  // Rows that are scattered in memory arrive sooner by the transposing loader.
  const bool is_long = are_long_rows<float>(cols, centers) && !rows.list &&
                       data.visit([](auto cells) { return cells.col_stride == 1; });
  const Scratch<float> cells((groups + 4 + (is_long ? 0 : cols)) * stride);
  const Padded<float> products{cells.data(), stride}, tile = products.at(groups + 4, 0);
  float *lengths = products.row(groups), *bests = lengths + stride, *seconds = bests + stride;
  float* best_groups = seconds + stride;

  if (is_long) {
    long_row_products_and_squares(data, rows, screen_origin_, view(slopes_), products);
  } else {
    load_lanes(data, rows, {0, cols}, screen_origin_, tile);
    for (Index i = 0; i < stride; i += lanes<float>) {
      squared_lengths(tile.at(0, i), cols).store(lengths + i);
    }
  }
  for (Index first = 0; first < centers; first += group_size) {
    const Index count = std::min(group_size, centers - first);
    if (!is_long) {
      product_in_runs<float>(view(slopes_.middleRows(first, count)), tile, stride, products,
                             Term::product, first ? Upcoming{} : rows_after(data, rows));
    }
    for (Index i = 0; i < stride; i += lanes<float>) {
      const Pack length = Pack::load(lengths + i), earlier = first ? Pack::load(bests + i) : far;
      Pack best = earlier, second = first ? Pack::load(seconds + i) : far;
      for (Index j = 0; j < count; ++j) {
        const Pack square = Pack::load(products.row(j) + i) + lengths_[first + j] + length;
        const Pack tagged = (square & with_bits(~(group_size - 1))) | with_bits(j);
        second = min(second, max(best, tagged));
        best = min(best, tagged);
      }
      const Pack group = static_cast<float>(first / group_size);
      (first ? select(best < earlier, group, Pack::load(best_groups + i)) : group)
          .store(best_groups + i);
      best.store(bests + i);
      second.store(seconds + i);
    }
  }

  // A centre at distance d from x is within |x| + d of the origin, so the rounding of the three
  // sums, and the tag, change d^2 by less than this. The constant covers underflow.
  const Index roundings =
      std::min(cols, run_length) + cols / run_length + 8 + is_long * lanes<float>;
  const Pack per_length = 4 * roundings * float_rounding;
  const Pack per_square = (2 * roundings + 2 * group_size) * float_rounding;
  for (Index i = 0; i < stride; i += lanes<float>) {
    const Pack length = Pack::load(lengths + i), error = fma(per_length, length, 1 / far);
    const Pack best = max(Pack::load(bests + i), 0.0f), second = Pack::load(seconds + i);
    const Pack upper = sqrt(fma(per_square, best, best + error));
    const Pack lower = sqrt(max(second - fma(per_square, second, error), 0.0f));
    upper.store(products.data + i);
    select(length < far / 16, lower - upper, 0.0f).store(seconds + i);  // Also catches NaN.
  }

  std::int32_t* labels = found.labels + offset;
  for (Index i = 0; i < rows.count; ++i) {
    labels[i] = static_cast<std::int32_t>(best_groups[i]) * std::int32_t{group_size} +
                (std::bit_cast<std::int32_t>(bests[i]) & std::int32_t{group_size - 1});
  }
  if (found.distances) std::copy_n(products.data, rows.count, found.distances + offset);
  if (found.gaps) std::copy_n(seconds, rows.count, found.gaps + offset);
  int any_doubt = 0;
  for (Index i = 0; i < rows.count; ++i) any_doubt |= !(seconds[i] > 0);
  Index count = 0;
  for (Index i = 0; any_doubt && i < rows.count; ++i) {
    if (!(seconds[i] > 0)) doubtful[count++] = offset + i;
  }
  return count;
}

void NearestCenter::confirm(const DataView& data, RowSet rows, const Index* positions, Index count,
                            Found found) const {
  const Index cols = data.cols(), stride = simd::padded<double>(count);
  const Scratch<Index> listed(count);
  for (Index i = 0; i < count; ++i) listed[i] = rows[positions[i]];
  const Scratch<double> cells((cols + centers_.rows()) * stride);
  const Padded<double> tile{cells.data(), stride}, squares = tile.at(cols, 0);
  load_lanes(data, {listed.data(), count}, {0, cols}, exact_origin_, tile);
  panel_product<double>(view(centers_), tile, stride, squares, Update::assign,
                        Term::squared_difference);

  using Wide = simd::Pack<double>;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (Index first = 0; first < count; first += lanes<double>) {
    Wide best = infinity, second = infinity, label = 0.0;
    for (Index j = 0; j < centers_.rows(); ++j) {
      const Wide square = Wide::load(squares.row(j) + first), nearer = square < best;
      second = min(second, max(best, square));
      best = select(nearer, square, best);
      label = select(nearer, static_cast<double>(j), label);
    }
    double uppers[lanes<double>], lowers[lanes<double>], labels[lanes<double>];
    (sqrt(best) * (1 + 4.0 * float_rounding)).store(uppers);
    (min(sqrt(second), Wide(far)) * (1 - 4.0 * float_rounding)).store(lowers);
    label.store(labels);
    for (Index i = 0; i < std::min(lanes<double>, count - first); ++i) {
      if (!std::isfinite(uppers[i])) fail_not_finite(data);
      const Index position = positions[first + i];
      found.labels[position] = static_cast<std::int32_t>(labels[i]);
      if (found.distances) found.distances[position] = static_cast<float>(uppers[i]);
      if (found.gaps) found.gaps[position] = static_cast<float>(lowers[i] - uppers[i]);
    }
  }
}

}  // namespace covary
