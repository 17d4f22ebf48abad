#include "numeric/nearest.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/long_rows.hpp"
#include "numeric/prefetch.hpp"
#include "numeric/register_tile.hpp"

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

/// A tile of rows, a lane for each, and their two least squared distances so far.
struct Contest {
  Padded<const float> cells;
  Padded<const float> products;  ///< With a group of centres, if they were taken beforehand.
  const float* lengths;
  float* bests;
  float* seconds;
};

/// Enters `Centers` centres, from `place` on in their group, for `Packs` packs of rows from `row`
/// on. If `Fused` it takes the products itself, and they never leave the registers.
template <bool Fused, int Fetches, int Centers, int Packs>
void enter(const Contest& contest, Index row, const MatrixView<const float>& slopes,
           const float* center_lengths, Index place, const Fetcher& fetcher) {
  Pack squares[Centers * Packs];
  COVARY_UNROLL
  for (int i = 0; i < Centers * Packs; ++i) {
    const Index offset = row + i % Packs * lanes<float>;
    squares[i] = Pack::load(contest.lengths + offset) + center_lengths[i / Packs];
    if constexpr (!Fused) {
      squares[i] = squares[i] + Pack::load(contest.products.row(place + i / Packs) + offset);
    }
  }
  if constexpr (Fused) {
    add_terms<float, Term::product, Fetches, Centers, Packs>(squares, slopes,
                                                             contest.cells.at(0, row), fetcher);
  }
  float *const bests = contest.bests + row, *const seconds = contest.seconds + row;
  COVARY_UNROLL
  for (int i = 0; i < Centers * Packs; ++i) {
    squares[i] = (squares[i] & with_bits(~(group_size - 1))) | with_bits(place + i / Packs);
  }
  COVARY_UNROLL
  for (int j = 0; j < Packs; ++j) {
    Pack best = Pack::load(bests + j * lanes<float>);
    Pack second = Pack::load(seconds + j * lanes<float>);
    COVARY_UNROLL
    for (int i = 0; i < Centers; ++i) {
      second = min(second, max(best, squares[i * Packs + j]));
      best = min(best, squares[i * Packs + j]);
    }
    best.store(bests + j * lanes<float>);
    second.store(seconds + j * lanes<float>);
  }
}

template <bool Fused, int Fetches, int... Shapes>
constexpr auto entries_by_shape(std::integer_sequence<int, Shapes...>) {
  return std::array{&enter<Fused, Fetches, Shapes / tile_packs + 1, Shapes % tile_packs + 1>...};
}

template <bool Fused, int Fetches = 0>
constexpr auto entries =
    entries_by_shape<Fused, Fetches>(std::make_integer_sequence<int, tile_rows * tile_packs>());

/// Enters a group of centres, for `width` rows.
void enter_group(const Contest& contest, Index width, MatrixView<const float> slopes,
                 const float* center_lengths, Upcoming upcoming) {
  Fetcher fetcher = Fetcher::for_product(upcoming, slopes, width);
  const auto& kernels = contest.products.data ? entries<false>
                        : fetcher.step > 0    ? entries<true, Fetcher::most_lines>
                                              : entries<true>;
  for (Index row = 0; row < width; row += panel_width<float>) {
    const Index packs = std::min<Index>(tile_packs, (width - row) / lanes<float>);
    for (Index place = 0, count = 0; place < slopes.rows; place += count) {
      count = next_tile(slopes.rows - place, tile_rows);
      kernels[(count - 1) * tile_packs + packs - 1](contest, row,
                                                    slopes.block(place, 0, count, slopes.cols),
                                                    center_lengths + place, place, fetcher);
      fetcher.offset += fetcher.step * slopes.cols;
    }
  }
}

/// Of the rows' distances from `middle`, times `factor`. Spare lanes repeat the last row.
void scaled_squares(MatrixView<const float> rows, const float* middle, float factor, float* out) {
  const Index whole = rows.cols / lanes<float> * lanes<float>;
  for (Index first = 0; first < rows.rows; first += lanes<float>) {
    const float* starts[lanes<float>];
    alignas(64) float squares[lanes<float>] = {};
    for (Index i = 0; i < lanes<float>; ++i) {
      starts[i] = &rows(std::min(first + i, rows.rows - 1), 0);
      for (Index j = whole; j < rows.cols; ++j) {
        squares[i] += (starts[i][j] - middle[j]) * (starts[i][j] - middle[j]);
      }
    }
    for_each_block({0, whole}, run_length * lanes<float>, [&](Range run) {
      Pack sums[lanes<float>];
      std::ranges::fill(sums, 0.0f);
      for (Index j = run.first; j < run.end(); j += lanes<float>) {
        const Pack center = Pack::load(middle + j);
        COVARY_UNROLL
        for (Index i = 0; i < lanes<float>; ++i) {
          const Pack gap = center - Pack::load(starts[i] + j);
          sums[i] = fma(gap, gap, sums[i]);
        }
      }
      simd::add_lane_sums(sums, squares);
    });
    (Pack::load(squares) * (factor * factor)).store(out + first);
  }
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
  prepare_in_place();
}

/// It pays if the centres nearly fill a panel's packs, and lie near enough to zero to keep the
/// screen sharp.
void NearestCenter::prepare_in_place() {
  constexpr double most_reach = 16, most_factor = 0x1p12;
  const Index count = centers_.rows(), width = simd::padded<float>(count);
  in_place_ = {};
  if (centers_.cols() <= run_length || are_long_rows<float>(centers_.cols(), count) ||
      width > panel_width<float> || 4 * width > 5 * count ||
      std::max(factor_, 1 / factor_) > most_factor) {
    return;
  }
  const double reach = 2 * (middle_ * factor_).norm() * std::sqrt(lengths_.maxCoeff());
  if (2 * (lengths_.array() * most_reach >= static_cast<float>(reach)).count() < count) return;
  in_place_.slopes.setZero(centers_.cols(), width);
  in_place_.slopes.leftCols(count) = slopes_.transpose() * static_cast<float>(factor_);
  in_place_.offsets.emplace(to_vector(product(middle_, in_place_.slopes.cast<double>().eval())));
  in_place_.reach = static_cast<float>(reach);
}

/// As `long_row_products_and_squares`.
void NearestCenter::multiply_in_place(MatrixView<const float> rows, Upcoming upcoming,
                                      Padded<float> out) const {
  const Index count = centers_.rows(), width = in_place_.slopes.cols();
  const Scratch<float> cells(rows.rows * width);
  const Padded<float> by_row{cells.data(), width};
  product_in_runs<float>(rows, {in_place_.slopes.data(), width}, width, by_row, Term::product,
                         upcoming);
  scaled_squares(rows, screen_origin_.cells<float>().center, static_cast<float>(factor_),
                 out.row(count));
  load_lanes<float>(by_row.view(rows.rows, width), Range{0, rows.rows}, {0, count},
                    *in_place_.offsets, out);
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
  const bool is_run = !rows.list && data.visit([](auto cells) { return cells.col_stride == 1; });
  const bool is_in_place = is_run && in_place_.offsets && data.precision() == Precision::float32;
  const bool is_long = is_in_place || (is_run && are_long_rows<float>(cols, centers));
  const bool is_fused = !is_long && cols <= run_length, has_groups = centers > group_size;
  const Scratch<float> cells((5 + (is_fused ? 0 : groups) + (is_long ? 1 : cols)) * stride);
  float *lengths = cells.data(), *bests = lengths + stride, *seconds = bests + stride;
  float *best_groups = seconds + stride, *earlier = best_groups + stride;
  const Padded<float> products{earlier + stride, stride};
  const Padded<float> tile = products.at(is_fused ? 0 : groups, 0);

  if (is_long) {
    data.visit([&]<class In>(MatrixView<const In> all) {
      if constexpr (std::is_same_v<In, float>) {
        if (is_in_place) {
          return multiply_in_place(all.block(rows.first, 0, rows.count, cols),
                                   rows_after(data, rows), products);
        }
      }
      long_row_products_and_squares(data, rows, screen_origin_, view(slopes_), products);
    });
    std::copy_n(products.row(groups), stride, lengths);
  } else {
    load_lanes(data, rows, {0, cols}, screen_origin_, tile);
    for (Index i = 0; i < stride; i += lanes<float>) {
      squared_lengths(tile.at(0, i), cols).store(lengths + i);
    }
  }
  for (Index i = 0; i < stride; i += lanes<float>) {
    Pack(far).store(bests + i);
    Pack(far).store(seconds + i);
  }
  const Contest contest{
      tile, {is_fused ? nullptr : products.data, stride}, lengths, bests, seconds};
  for (Index first = 0; first < centers; first += group_size) {
    const auto slopes = view(slopes_.middleRows(first, std::min(group_size, centers - first)));
    const Upcoming upcoming = first || is_long ? Upcoming{} : rows_after(data, rows);
    if (!is_long && !is_fused) {
      product_in_runs<float>(slopes, tile, stride, products, Term::product, upcoming);
    }
    enter_group(contest, stride, slopes, &lengths_[first], upcoming);
    const Pack group = static_cast<float>(first);
    for (Index i = 0; i < stride && has_groups; i += lanes<float>) {
      const Pack best = Pack::load(bests + i);
      (first ? select(best < Pack::load(earlier + i), group, Pack::load(best_groups + i)) : group)
          .store(best_groups + i);
      best.store(earlier + i);
    }
  }

  // A centre at distance d from x is within |x| + d of the origin, so no partial sum exceeds
  // 3 x^2 + 2 d^2. Rounding, and the tag, change d^2 by less than this. The constant covers
  // underflow, and what rows that were not centred add to the sums.
  const Index roundings =
      std::min(cols, run_length) + cols / run_length + 8 + is_long * lanes<float>;
  const Pack per_length = 4 * roundings * float_rounding;
  const Pack constant = 1 / far + is_in_place * 2 * roundings * float_rounding * in_place_.reach;
  const Pack per_square = (2 * roundings + 2 * group_size) * float_rounding;
  const bool with_roots = found.distances || found.gaps;
  float* const uppers = earlier;
  for (Index i = 0; i < stride; i += lanes<float>) {
    const Pack length = Pack::load(lengths + i), error = fma(per_length, length, constant);
    const Pack best = max(Pack::load(bests + i), 0.0f), second = Pack::load(seconds + i);
    Pack upper = fma(per_square, best, best + error);
    Pack lower = max(second - fma(per_square, second, error), 0.0f);
    if (with_roots) {
      (upper = sqrt(upper)).store(uppers + i);
      lower = sqrt(lower);
    }
    select(length < far / 16, lower - upper, 0.0f).store(seconds + i);  // Also catches NaN.
  }

  std::int32_t* labels = found.labels + offset;
  for (Index i = 0; i < rows.count; ++i) {
    labels[i] = std::bit_cast<std::int32_t>(bests[i]) & std::int32_t{group_size - 1};
  }
  for (Index i = 0; i < rows.count && has_groups; ++i) {
    labels[i] += static_cast<std::int32_t>(best_groups[i]);
  }
  if (found.distances) std::copy_n(uppers, rows.count, found.distances + offset);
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
