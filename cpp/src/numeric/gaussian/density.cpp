#include "numeric/gaussian/density.hpp"

#include <cmath>
#include <numbers>

#include "base/checks.hpp"
#include "base/scratch.hpp"
#include "numeric/lane_cholesky.hpp"
#include "numeric/missing.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>;
const double half_log_tau = std::log(2 * std::numbers::pi) / 2;

/// Adds the squares of `Rows` whitened coordinates, from number `first` on, to `totals`.
template <int Rows, int Packs>
COVARY_INLINE void add_triangle(const double* coefficients, Index first, Padded<const double> cells,
                                double* totals) {
  Pack sums[Rows * Packs];
  COVARY_UNROLL
  for (int i = 0; i < Rows * Packs; ++i) sums[i] = coefficients[i / Packs];
  const auto add_column = [&](int from) {
    coefficients += Rows;
    Pack column[Packs];
    COVARY_UNROLL
    for (int j = 0; j < Packs; ++j) column[j] = Pack::load(cells.data + j * lanes);
    COVARY_UNROLL
    for (int i = 0; i < Rows * Packs; ++i) {
      if (i / Packs >= from) sums[i] = fma(coefficients[i / Packs], column[i % Packs], sums[i]);
    }
    cells.data += cells.stride;
  };
  for (Index col = 0; col < first; ++col) add_column(0);
  COVARY_UNROLL
  for (int col = 0; col < Rows; ++col) add_column(col);
  COVARY_UNROLL
  for (int j = 0; j < Packs; ++j) {
    Pack total = first > 0 ? Pack::load(totals + j * lanes) : 0.0;
    COVARY_UNROLL
    for (int i = 0; i < Rows; ++i) total = fma(sums[i * Packs + j], sums[i * Packs + j], total);
    total.store(totals + j * lanes);
  }
}

template <int Rows>
[[gnu::flatten]] void add_triangles(const double* coefficients, Index first,
                                    Padded<const double> cells, Index width, double* totals) {
  Index i = 0;
  for (; i + tile_packs * lanes <= width; i += tile_packs * lanes) {
    add_triangle<Rows, tile_packs>(coefficients, first, cells.at(0, i), totals + i);
  }
  for (; i < width; i += lanes)
    add_triangle<Rows, 1>(coefficients, first, cells.at(0, i), totals + i);
}

constexpr auto triangle_kernels = []<int... Rows>(std::integer_sequence<int, Rows...>) {
  return std::array{&add_triangles<Rows + 1>...};
}(std::make_integer_sequence<int, tile_rows>());

/// The blocks of whitened coordinates. The short one comes first, where it costs least.
template <class Visit>
void for_each_triangle(Index cols, Visit visit) {
  for (Index first = 0, rows = (cols - 1) % tile_rows + 1; first < cols; rows = tile_rows) {
    visit(first, rows);
    first += rows;
  }
}

/// The coefficients are a slope and an offset for each column.
template <int Packs>
COVARY_INLINE void sum_squares(const double* coefficients, Index cols, Padded<const double> cells,
                               double* totals) {
  Pack sums[Packs];
  COVARY_UNROLL
  for (int j = 0; j < Packs; ++j) sums[j] = 0.0;
  for (Index col = 0; col < cols; ++col) {
    const Pack slope = coefficients[2 * col], offset = coefficients[2 * col + 1];
    COVARY_UNROLL
    for (int j = 0; j < Packs; ++j) {
      const Pack value = fma(Pack::load(cells.row(col) + j * lanes), slope, offset);
      sums[j] = fma(value, value, sums[j]);
    }
  }
  COVARY_UNROLL
  for (int j = 0; j < Packs; ++j) sums[j].store(totals + j * lanes);
}

bool are_finite(const double* cells, Index width) {
  Pack poison = 0.0;
  for (Index i = 0; i < width; i += lanes) {
    poison = poison | (Pack::load(cells + i) - Pack::load(cells + i));
  }
  return poison.sum() == 0;
}

}  // namespace

Density::Density(const Gaussians& components, RowMatrix roots)
    : means_(components.means),
      roots_(std::move(roots)),
      side_(components.side()),
      shares_root_(side_ > 1 && count() > 2 &&
                   roots_.topRows(roots_.rows() - side_) ==
                       roots_.bottomRows(roots_.rows() - side_)),
      center_((components.weights / components.weights.sum()).lazyProduct(means_)),
      origin_(view(center_)),
      constants_(components.weights / components.weights.sum()) {
  const bool by_columns = is_diagonal() || shares_root_;
  coefficients_ =
      large_matrix(count(), by_columns ? 2 * cols() : cols() * (cols() + tile_rows + 3) / 2);
  parallel_for(count(), 1.0 * roots_.size(), [&](Index k) {
    const Scratch<double> memory(cols());
    auto offsets = RowVector::Map(memory.data(), cols());
    const auto own = root(k);
    constants_[k] = std::log(constants_[k]) - log_determinant(own) / 2 - cols() * half_log_tau;
    if (is_diagonal()) {
      offsets = (center_ - means_.row(k)).cwiseProduct(own.row(0));
    } else {
      offsets.setZero();
      for (Index j = 0; j < cols(); ++j) offsets += (center_[j] - means_(k, j)) * own.row(j);
    }
    double* target = &coefficients_(k, 0);
    for (Index j = 0; by_columns && j < cols(); ++j) {
      *target++ = shares_root_ ? 1 : own(0, j);
      *target++ = offsets[j];
    }
    if (by_columns) return;
    for_each_triangle(cols(), [&](Index first, Index rows) {
      for (Index j = -1; j < first + rows; ++j) {
        const double* const source = j < 0 ? &offsets[first] : &own.coeffRef(j, first);
        for (Index i = 0; i < rows; ++i) *target++ = source[i];
      }
    });
  });
}

double Density::cycles_per_row() const {
  const double products = is_diagonal() || shares_root_ ? 2.0 * cols() : cols() * cols() / 2.0;
  return cols() + count() * (3 + product_cycles<double>(products));
}

void Density::evaluate_tile(Padded<const double> cells, Index width, Range components,
                            Padded<double> out) const {
  constexpr int packs = 6;
  const Scratch<double> whitened(shares_root_ ? cols() * cells.stride : 0);
  if (shares_root_) {
    for_each_triangle(cols(), [&](Index first, Index rows) {
      panel_product<double>(view(roots_).block(0, first, first + rows, rows).transposed(), cells,
                            width, {&whitened[first * cells.stride], cells.stride});
    });
    cells.data = whitened.data();
  }
  for (Index k = components.first; k < components.end(); ++k) {
    const double* coefficients = &coefficients_(k, 0);
    double* const totals = out.row(k);
    if (is_diagonal() || shares_root_) {
      Index i = 0;
      for (; i + packs * lanes <= width; i += packs * lanes) {
        sum_squares<packs>(coefficients, cols(), cells.at(0, i), totals + i);
      }
      for (; i < width; i += lanes)
        sum_squares<1>(coefficients, cols(), cells.at(0, i), totals + i);
    } else {
      for_each_triangle(cols(), [&](Index first, Index rows) {
        triangle_kernels[rows - 1](coefficients, first, cells, width, totals);
        coefficients += (first + rows + 1) * rows;
      });
    }
    for (Index i = 0; i < width; i += lanes) {
      fma(Pack::load(totals + i), -0.5, constants_[k]).store(totals + i);
    }
  }
}

bool Density::evaluate(const DataView& data, Range rows, Padded<double> out) const {
  const Index width = simd::padded<double>(rows.count), stride = odd_stride<double>(width);
  const Scratch<double> memory(cols() * stride);
  const Padded<double> cells{memory.data(), stride};
  load_lanes(data, rows, {0, cols()}, origin_, cells);
  evaluate_tile(cells, width, {0, 1}, out);
  const bool has_gaps = !are_finite(out.data, width);
  if (!has_gaps) {
    if (count() > 1) evaluate_tile(cells, width, {1, count() - 1}, out);
    return false;
  }

  std::vector<Index> places;
  for (Index i = 0; i < width; ++i) {
    if (!std::isfinite(out.data[i])) places.push_back(i);
  }
  const RowMatrix incomplete =
      Eigen::Map<RowMatrix>(cells.data, cols(), stride).transpose()(places, Eigen::seqN(0, cols()));
  if (incomplete.array().isInf().any()) fail_infinite(data);
  RowVector corrections(incomplete.rows()), deviations(cols());
  for (Index k = 0; k < count(); ++k) {
    const RowVector offset = means_.row(k) - center_;
    for (Index i = 0; i < incomplete.rows(); ++i) {
      deviations = incomplete.row(i) - offset;
      corrections[i] = complete(k, deviations.data());
      for (Index j = 0; j < cols(); ++j) {
        if (std::isnan(incomplete(i, j))) cells.row(j)[places[i]] = deviations[j] + offset[j];
      }
    }
    evaluate_tile(cells, width, {k, 1}, out);
    for (Index i = 0; i < incomplete.rows(); ++i) out.row(k)[places[i]] += corrections[i];
    if (!are_finite(out.row(k), width)) fail_infinite(data);
  }
  return true;
}

void Density::for_each_tile(const DataView& data,
                            FunctionRef<void(Range, Padded<double>, bool)> finish) const {
  check_columns(data, cols());
  parallel_blocks(data.rows(), tile_size(), cycles_per_row(), [&](Range rows) {
    const Index stride = simd::padded<double>(rows.count);
    const Scratch<double> cells((count() + 1) * stride);
    const Padded<double> out{cells.data(), stride};
    finish(rows, out, evaluate(data, rows, out));
  });
}

/// The missing cells' precision given the others is their block of the whole precision matrix, so
/// the work is in the number that are missing, and no pattern needs a factorisation of its own.
double Density::complete(Index k, double* deviations, double weight, Padded<double> scatter) const {
  const Scratch<Index> missing(cols());
  Index size = 0;
  for (Index j = 0; j < cols(); ++j) {
    missing[size] = j;
    size += std::isnan(deviations[j]);
  }
  for (Index i = 0; i < size; ++i) deviations[missing[i]] = 0;
  double correction = size * half_log_tau, fraction = 1;
  const auto count_pivot = [&](double inverse_deviation) {
    if (inverse_deviation < 1e-100 || inverse_deviation > 1e100 || fraction < 1e-100 ||
        fraction > 1e100) {
      correction -= std::log(std::exchange(fraction, 1));
    }
    fraction *= inverse_deviation;
  };
  if (is_diagonal()) {
    for (Index i = 0; i < size; ++i) {
      const double own = roots_(k, missing[i]);
      count_pivot(own);
      if (scatter.data) scatter.data[missing[i]] += weight / (own * own);
    }
    return correction - std::log(fraction);
  }

  const RowMatrix& precisions = precisions_.get([&] {
    RowMatrix all(roots_.rows(), cols());
    for (Index i = 0; i < count(); ++i) all.middleRows(i * side_, side_) = inverse_from(root(i));
    return all;
  });
  // `lower` becomes the inverse of the block's Cholesky factor, a row at a time.
  const Scratch<double> memory(packed(size) + 2 * size);
  double *const lower = memory.data(), *const along = lower + packed(size),
                *const pulls = along + size;
  for (Index i = 0; i < size; ++i) {
    const auto own = precisions.row(k * side_ + missing[i]);
    pulls[i] = own.dot(Eigen::Map<RowVector>(deviations, cols()));
    double pivot = own[missing[i]], *const row = lower + packed(i);
    for (Index j = 0; j < i; ++j) {
      along[j] = row[j] = 0;
      for (Index m = 0; m <= j; ++m) along[j] += lower[packed(j, m)] * own[missing[m]];
      pivot -= along[j] * along[j];
    }
    const double root_pivot = std::sqrt(std::max(pivot, epsilon * own[missing[i]]));
    count_pivot(root_pivot);
    row[i] = 1 / root_pivot;
    for (Index j = 0; j < i; ++j) {
      for (Index m = 0; m <= j; ++m) row[m] -= row[i] * along[j] * lower[packed(j, m)];
    }
  }
  for (Index i = 0; i < size; ++i) {
    const double* const row = lower + packed(i);
    double pull = 0;
    for (Index j = 0; j <= i; ++j) pull += row[j] * pulls[j];
    for (Index j = 0; j <= i; ++j) deviations[missing[j]] -= row[j] * pull;
    for (Index j = 0; scatter.data && j <= i; ++j) {
      for (Index m = 0; m <= j; ++m)
        scatter.row(missing[j])[missing[m]] += weight * row[j] * row[m];
    }
  }
  return correction - std::log(fraction);
}

}  // namespace covary
