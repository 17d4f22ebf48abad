#include "numeric/spline/smoother.hpp"

#include <cmath>
#include <vector>

#include "base/scratch.hpp"
#include "numeric/tiles.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;

/// Over one cell of unit width, the integrals of the products of the B-splines' derivatives.
Eigen::Matrix4d cell_integrals(int order) {
  static constexpr double numerators[3][16] = {
      {20, 129, 60, 1, 129, 1188, 933, 60, 60, 933, 1188, 129, 1, 60, 129, 20},
      {6, 7, -12, -1, 7, 34, -29, -12, -12, -29, 34, 7, -1, -12, 7, 6},
      {2, -3, 0, 1, -3, 6, -3, 0, 0, -3, 6, -3, 1, 0, -3, 2}};
  static constexpr double denominators[3] = {5040, 120, 6};
  return Eigen::Map<const Eigen::Matrix4d>(numerators[order]) / denominators[order];
}

/// The B-splines that are not zero in one cell.
template <int dimensions>
struct Stencil {
  static constexpr int size = dimensions == 1 ? 4 : 16;
  using Values = Eigen::Matrix<double, size, 1>;
  using Square = Eigen::Matrix<double, size, size>;
  using Slots = std::array<Index, size>;

  static std::vector<Slots> slots_by_cell(const Spline& shape) {
    const Index across = std::max<Index>(1, shape.axes[1].cells);
    std::vector<Slots> slots(shape.axes[0].cells * across);
    for (Index i = 0, cell = 0; i < shape.axes[0].cells; ++i) {
      for (Index j = 0; j < across; ++j, ++cell) {
        for (int n = 0; n < size; ++n) slots[cell][n] = shape.slot(i + n % 4, j + n / 4);
      }
    }
    return slots;
  }

  static Square energy(const Spline& shape) {
    // On a domain of unit size, so that a stiffness means the same whatever the coordinates' units.
    const double aspect =
        dimensions == 1 ? 1 : std::sqrt(shape.axes[0].length / shape.axes[1].length);
    const double a = aspect / shape.axes[0].cells;
    if constexpr (dimensions == 1) {
      return cell_integrals(2) / (a * a * a);
    } else {
      const double b = 1 / (aspect * shape.axes[1].cells);
      const auto plain = cell_integrals(0), slopes = cell_integrals(1), bends = cell_integrals(2);
      Square result;
      for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
          result.template block<4, 4>(4 * i, 4 * j) = b / (a * a * a) * plain(i, j) * bends +
                                                      2 / (a * b) * slopes(i, j) * slopes +
                                                      a / (b * b * b) * bends(i, j) * plain;
        }
      }
      return result;
    }
  }

  static void add(Band& band, const Slots& slots, const Square& square) {
    for (int m = 0; m < size; ++m) {
      for (int n = 0; n <= m; ++n) {
        band.cells(std::min(slots[m], slots[n]), std::abs(slots[m] - slots[n])) += square(m, n);
      }
    }
  }
};

Index reach_of(const Spline& shape) {
  return shape.dimensions() == 2 ? 3 * shape.axes[1].size() + 3 : shape.axes[0].closed ? 6 : 3;
}

}  // namespace

Smoother::Smoother(const ScaledRows& rows, const RowMatrix& coordinates,
                   const std::array<Axis, 2>& axes)
    : shape_{axes},
      gram_(shape_.size(), reach_of(shape_)),
      energy_(gram_),
      masses_(RowVector::Zero(shape_.size())),
      mean_square_(rows.mean_square) {
  shape_.dimensions() == 1 ? gather<1>(rows, coordinates) : gather<2>(rows, coordinates);
  gram_.cells /= rows.total_weight;
  sums_ /= rows.total_weight;
  balance_ = gram_.trace() / energy_.trace();
}

template <int dimensions>
void Smoother::gather(const ScaledRows& rows, const RowMatrix& coordinates) {
  using Local = Stencil<dimensions>;
  constexpr Index block_rows = 32;
  const Index count = rows.data.rows(), cols = rows.data.cols(), width = simd::padded<double>(cols);
  const auto slots = Local::slots_by_cell(shape_);
  const double cycles =
      count * Local::size * (4.0 + 2.0 * (width + Local::size) / simd::lanes<double>);
  const Index chunks = task_count(cycles, std::min<Index>(16, count / (16 * shape_.size())));
  std::vector<std::vector<typename Local::Square>> squares(chunks);
  std::vector<RowMatrix> sums(chunks);

  parallel_for(chunks, cycles, [&](Index chunk) {
    squares[chunk].assign(slots.size(), Local::Square::Zero());
    sums[chunk].setZero(gram_.cells.rows(), width);
    const Scratch<double> cells(block_rows * width);
    const Padded<double> tile{cells.data(), width}, totals{sums[chunk].data(), width};
    const auto axes = shape_.axes;
    for_each_block(share(count, chunks, chunk), block_rows, [&](Range block) {
      load_rows(rows.data, block, {0, cols}, rows.origin, tile);
      for (Index i = 0; i < block.count; ++i) {
        const Index row = block.first + i;
        const double first = axes[0].place(coordinates(0, row));
        Index cell = axes[0].cell_of(first);
        const auto along = cubic_basis(first - cell);
        typename Local::Values values;
        if constexpr (dimensions == 1) {
          values = {along[0], along[1], along[2], along[3]};
        } else {
          const double second = axes[1].place(coordinates(1, row));
          const auto across = cubic_basis(second - axes[1].cell_of(second));
          cell = cell * axes[1].cells + axes[1].cell_of(second);
          for (int n = 0; n < Local::size; ++n) values[n] = along[n % 4] * across[n / 4];
        }
        const typename Local::Values weighted =
            rows.weights.empty() ? values : values * rows.weights[row];
        for (int n = 0; n < Local::size; ++n) {
          squares[chunk][cell].col(n) += weighted[n] * values;
          double* const total = totals.row(slots[cell][n]);
          for (Index j = 0; j < width; j += simd::lanes<double>) {
            fma(Pack(weighted[n]), Pack::load(tile.row(i) + j), Pack::load(total + j))
                .store(total + j);
          }
        }
      }
    });
  });

  sums_ = std::move(sums[0]);
  for (Index chunk = 1; chunk < chunks; ++chunk) sums_ += sums[chunk];
  const typename Local::Square energy = Local::energy(shape_);
  for (std::size_t cell = 0; cell < slots.size(); ++cell) {
    auto& square = squares[0][cell];
    for (Index chunk = 1; chunk < chunks; ++chunk) square += squares[chunk][cell];
    Local::add(gram_, slots[cell], square);
    Local::add(energy_, slots[cell], energy);
    for (int n = 0; n < Local::size; ++n) masses_[slots[cell][n]] += square.col(n).sum();
  }
}

double Smoother::length_of(const RowMatrix& coefficients, int axis) const {
  const auto& [along, across] = shape_.axes;
  double steps = 0, mass = 0;
  for (Index i = 0; i < along.size() - (axis == 0 && !along.closed); ++i) {
    for (Index j = 0; j < across.size() - axis; ++j) {
      const Index from = shape_.slot(i, j), to = shape_.slot(i + 1 - axis, j + axis);
      const double weight = masses_[from] + masses_[to];
      steps += weight * (coefficients.row(to) - coefficients.row(from)).norm();
      mass += weight;
    }
  }
  return std::max(steps / mass * shape_.axes[axis].cells, 1e-9);
}

double Smoother::bounded(double stiffness) const {
  return std::clamp(stiffness, 1e-6 * balance_, 1e9 * balance_);
}

BandCholesky Smoother::factorize(double stiffness) const {
  Band matrix = gram_;
  matrix.cells += stiffness * energy_.cells;
  // Settles the slope across rows that all lie on one line of a surface.
  matrix.cells.col(0).head(shape_.size()).array() +=
      (1e-13 + 8 * epsilon * matrix.trace()) / shape_.size();
  return BandCholesky(std::move(matrix));
}

Smoother::Solution Smoother::solve(double stiffness) const {
  stiffness = bounded(stiffness);
  const BandCholesky cholesky = factorize(stiffness);
  RowMatrix coefficients = sums_;
  cholesky.solve(coefficients);
  const double error = mean_square_ - 2 * coefficients.cwiseProduct(sums_).sum() +
                       gram_.quadratic_form(coefficients);
  const std::array lengths{length_of(coefficients, 0),
                           shape_.dimensions() == 2 ? length_of(coefficients, 1) : 1};
  return {std::move(coefficients), stiffness, cholesky.trace_of_quotient(gram_),
          std::max(error, 0.0), lengths};
}

/// The log of the degrees of freedom falls almost linearly with the log of the stiffness.
Smoother::Solution Smoother::solve_for(double df, double guess) const {
  constexpr int most_steps = 30;
  constexpr double tol = 1e-4, longest_step = 5;
  double stiffness = bounded(guess > 0 ? guess : balance_), slope = -0.22 * shape_.dimensions();
  double gap = 0, move = 0;
  for (int step = 0; step < most_steps; ++step) {
    const double found = factorize(stiffness).trace_of_quotient(gram_);
    const double before = std::exchange(gap, std::log(std::max(found, 1.0) / df));
    if (step > 0) slope = std::min((gap - before) / move, -1e-4);
    const double next =
        bounded(stiffness * std::exp(std::clamp(-gap / slope, -longest_step, longest_step)));
    move = std::log(next / std::exchange(stiffness, next));
    if (std::abs(gap) < std::sqrt(tol) || move == 0) break;
  }
  return solve(stiffness);
}

}  // namespace covary
