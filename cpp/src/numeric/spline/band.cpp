#include "numeric/spline/band.hpp"

#include "base/scratch.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index step = simd::lanes<double>;

/// Lets the compiler unroll the loops of a cubic spline, whose systems are solved many times over.
template <class Function>
auto with_reach(Index reach, Function&& function) {
  if (reach == 3) return function(std::integral_constant<Index, 3>());
  if (reach == 6) return function(std::integral_constant<Index, 6>());
  return function(reach);
}

}  // namespace

double Band::quadratic_form(const RowMatrix& vectors) const {
  return with_reach(reach(), [&](auto reach) {
    Pack total = 0.0;
    for (Index col = 0; col < vectors.cols(); col += step) {
      for (Index i = 0, end = size(); i < end; ++i) {
        const Pack own = Pack::load(&vectors(i, col));
        Pack sum = own * (cells(i, 0) / 2);
        for (Index d = 1; d <= reach; ++d) {
          sum = fma(Pack(cells(i, d)), Pack::load(&vectors(i + d, col)), sum);
        }
        total = fma(own, sum, total);
      }
    }
    return 2 * total.sum();
  });
}

BandCholesky::BandCholesky(Band matrix) : factor_(std::move(matrix)) {
  const double least_pivot = epsilon * factor_.cells.col(0).maxCoeff();
  with_reach(factor_.reach(), [&](auto reach) {
    for (Index i = 0, end = factor_.size(); i < end; ++i) {
      double* const row = &factor_.cells(i, 0);
      const double inverse = row[0] = 1 / std::max(row[0], least_pivot);
      for (Index d = 1; d <= reach; ++d) {
        const double ratio = row[d] * inverse;
        double* const below = row + d * (reach + 1);
        for (Index j = 0; j + d <= reach; ++j) below[j] -= ratio * row[j + d];
        row[d] = ratio;
      }
    }
  });
}

void BandCholesky::solve(RowMatrix& vectors) const {
  const Index size = factor_.size(), width = vectors.cols();
  with_reach(factor_.reach(), [&](auto reach) {
    for (Index i = 0; i < size; ++i) {
      const double* const row = &factor_.cells(i, 0);
      for (double *cell = &vectors(i, 0), *end = cell + width; cell < end; cell += step) {
        const Pack own = Pack::load(cell);
        for (Index d = 1; d <= reach; ++d) {
          fma(own, Pack(-row[d]), Pack::load(cell + d * width)).store(cell + d * width);
        }
        (own * row[0]).store(cell);
      }
    }
    for (Index i = size - 1; i >= 0; --i) {
      const double* const row = &factor_.cells(i, 0);
      for (double *cell = &vectors(i, 0), *end = cell + width; cell < end; cell += step) {
        Pack sum = Pack::load(cell);
        for (Index d = reach; d >= 1; --d) {
          sum = fma(Pack(-row[d]), Pack::load(cell + d * width), sum);
        }
        sum.store(cell);
      }
    }
  });
}

double BandCholesky::trace_of_quotient(const Band& other) const {
  return with_reach(factor_.reach(), [&](auto reach) {
    // Both sides of the inverse's band: entry (i, j) is at inverse[i * stride + j].
    const Index size = factor_.size(), stride = 2 * reach, count = (size + reach) * (stride + 1);
    const Scratch<double> inverse(count);
    std::fill_n(inverse.data(), count, 0.0);
    double trace = 0;
    for (Index i = size - 1; i >= 0; --i) {
      const double* const row = &factor_.cells(i, 0);
      double* const own = &inverse[i * stride + i];
      for (Index d = reach; d >= 1; --d) {
        const double* const below = own + d * stride;
        for (Index j = 1; j <= reach; ++j) own[j] -= row[d] * below[j];
      }
      double diagonal = row[0], sum = 0;
      for (Index d = reach; d >= 1; --d) {
        diagonal -= row[d] * (own[d * stride] = own[d]);
        sum += own[d] * other.cells(i, d);
      }
      trace += 2 * sum + (own[0] = diagonal) * other.cells(i, 0);
    }
    return trace;
  });
}

}  // namespace covary
