// A few eigenpairs of a tridiagonal matrix, each in a SIMD lane: the values by counting signs
// (Givens 1954), and the vectors from twisted factorisations (Parlett and Dhillon 1997).
#include <cmath>

#include "base/scratch.hpp"
#include "numeric/eigen/tridiagonal.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index width = simd::lanes<double>;

struct Tridiagonal {
  const RowVector& diagonal;
  const RowVector& off_diagonal;
  RowVector squares;  ///< Of the off-diagonal; never 0, so that a zero pivot gives no NaN.
  double norm;

  /// The eigenvalues that have `first`, `first + 1` and so on above them.
  Pack values_from(Index first) const {
    constexpr int probes = 3;  // They hide each other's divisions, and cut the bracket in four.
    constexpr int rounds = 28;
    const Pack rank = Pack::from([&](Index lane) { return first + lane + 0.5; });
    Pack low = -norm;
    double step = 2 * norm;
    for (int round = 0; round < rounds; ++round) {
      step /= probes + 1;
      Pack shifts[probes], pivots[probes], above[probes];
      for (int j = 0; j < probes; ++j) {
        shifts[j] = low + (j + 1) * step;
        pivots[j] = 1.0;
        above[j] = 0.0;
      }
      for (Index i = 0; i < diagonal.size(); ++i) {
        COVARY_UNROLL
        for (int j = 0; j < probes; ++j) {
          pivots[j] = (shifts[j] - diagonal[i]) - Pack(squares[i]) / pivots[j];
          above[j] = above[j] + ((pivots[j] < 0.0) & Pack(1.0));
        }
      }
      for (int j = 0; j < probes; ++j) low = select(rank < above[j], shifts[j], low);
    }
    return low;
  }

  /// Fills `vectors` with those of the `values`. Returns whether their residuals are at rounding.
  bool vectors_of(Pack values, Eigen::Ref<RowMatrix> vectors) const {
    const Index size = diagonal.size();
    const Scratch<double> cells(2 * size * width);
    const Padded<double> down{cells.data(), width}, up = down.at(size, 0);
    const auto off_zero = [least = epsilon * epsilon * norm](Pack pivot) {
      return select(pivot * pivot < least * least, Pack(least), pivot);
    };
    Pack forward = 1.0, backward = 1.0;
    for (Index i = 0, j = size - 1; i < size; ++i, --j) {
      forward = off_zero(Pack(diagonal[i]) - values - Pack(squares[i]) / forward);
      backward = off_zero(Pack(diagonal[j]) - values - Pack(i ? squares[j + 1] : 0) / backward);
      (Pack(1.0) / forward).store(down.row(i));
      (Pack(1.0) / backward).store(up.row(j));
    }
    // The factorisations meet where that leaves the least residual, at a large entry of the vector.
    Pack least = infinity, place = 0.0;
    for (Index i = 0; i < size; ++i) {
      Pack gap = Pack(diagonal[i]) - values;
      if (i > 0) gap = gap - Pack::load(down.row(i - 1)) * squares[i];
      if (i + 1 < size) gap = gap - Pack::load(up.row(i + 1)) * squares[i + 1];
      place = select(gap * gap < least, Pack(1.0 * i), place);
      least = min(least, gap * gap);
    }
    double places[width], residuals[width];
    place.store(places);
    least.store(residuals);
    for (Index lane = 0; lane < vectors.rows(); ++lane) {
      auto z = vectors.row(lane);
      const auto twist = static_cast<Index>(places[lane]);
      z[twist] = 1;
      for (Index i = twist - 1; i >= 0; --i) {
        z[i] = -off_diagonal[i + 1] * down.row(i)[lane] * z[i + 1];
      }
      for (Index i = twist + 1; i < size; ++i) z[i] = -off_diagonal[i] * up.row(i)[lane] * z[i - 1];
      const double length = z.norm();
      if (!(std::sqrt(residuals[lane]) <= 16 * epsilon * norm * length && length < 1e3)) {
        return false;
      }
      z *= 1 / length;
    }
    return true;
  }
};

}  // namespace

std::optional<Eigenpairs> separated_eigen(const RowVector& diagonal, const RowVector& off_diagonal,
                                          Index count) {
  constexpr double least_gap = 1e-9;  // Of the norm: vectors then overlap by under 1e-6.
  const double norm = diagonal.cwiseAbs().maxCoeff() + 2 * off_diagonal.cwiseAbs().maxCoeff();
  Tridiagonal matrix{diagonal, off_diagonal, off_diagonal.cwiseAbs2().cwiseMax(1e-200), norm};
  matrix.squares[0] = 0;
  Eigenpairs pairs{RowVector(simd::padded<double>(count)), RowMatrix(count, diagonal.size())};
  for (Index first = 0; first < count; first += width) {
    const Pack values = matrix.values_from(first);
    values.store(&pairs.values[first]);
    const auto rows = pairs.vectors.middleRows(first, std::min(width, count - first));
    if (!matrix.vectors_of(values, rows)) return std::nullopt;
  }
  pairs.values.conservativeResize(count);
  for (Index i = 1; i < count; ++i) {
    if (!(pairs.values[i - 1] - pairs.values[i] > least_gap * norm)) return std::nullopt;
    auto row = pairs.vectors.row(i);
    for (Index j = 0; j < i; ++j) row -= row.dot(pairs.vectors.row(j)) * pairs.vectors.row(j);
    row *= 1 / row.norm();
  }
  return pairs;
}

}  // namespace covary
