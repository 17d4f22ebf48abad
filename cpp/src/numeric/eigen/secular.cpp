#include "numeric/eigen/secular.hpp"

#include <cmath>

#include "base/parallel.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index width = simd::lanes<double>;

/// The sum of square / (pole - x) over some poles, and its derivative.
struct Terms {
  double value = 0;
  double slope = 0;
};

Terms sum_terms(const double* poles, const double* squares, Index count, double anchor,
                double offset) {
  Pack values = 0.0, slopes = 0.0;
  Index i = 0;
  for (; i + width <= count; i += width) {
    const Pack inverse = Pack(1.0) / (Pack::load(poles + i) - anchor - offset);
    const Pack term = Pack::load(squares + i) * inverse;
    values = values + term;
    slopes = fma(term, inverse, slopes);
  }
  Terms terms{values.sum(), slopes.sum()};
  for (; i < count; ++i) {
    const double inverse = 1 / (poles[i] - anchor - offset);
    terms.value += squares[i] * inverse;
    terms.slope += squares[i] * inverse * inverse;
  }
  return terms;
}

}  // namespace

RankOneUpdate::RankOneUpdate(const RowVector& poles, const RowVector& z)
    : poles_(poles),
      squares_(z.cwiseAbs2()),
      anchors_(z.size()),
      offsets_(z.size()),
      exact_z_(z.size()) {
  constexpr Index block = 16;
  const Index size = z.size();
  parallel_blocks(size, block, 4.0 * size + 600, [&](Range roots) {
    for (Index index = roots.first; index < roots.end(); ++index) solve(index);
  });
  parallel_blocks(size, block, 1.0 * size, [&](Range part) {
    for (Index i = part.first; i < part.end(); ++i) {
      // Pairs each root with a pole next to it, so that every ratio is near 1.
      const auto ratios = [&](Index first, Index count) {
        const auto roots = (anchors_.segment(first, count).array() - poles_[i]) +
                           offsets_.segment(first, count).array();
        return (roots / (poles_.segment(first, count).array() - poles_[i])).prod();
      };
      const double own = anchors_[i] - poles_[i] + offsets_[i];
      const double square = own * ratios(0, i) * ratios(i + 1, size - i - 1);
      exact_z_[i] = std::copysign(std::sqrt(std::abs(square)), z[i]);
    }
  });
}

/// Finds the root of 1 + sum square / (pole - x) above pole `index`. Each step solves a model with
/// one pole on either side that matches both sums and their slopes (Li's "middle way", 1993), or
/// bisects if that leaves the bracket.
void RankOneUpdate::solve(Index index) {
  const Index size = poles_.size();
  const bool last = index == size - 1;
  const Index split = last ? index : index + 1;  // The model's poles are split - 1 and split.
  double anchor = poles_[index];
  double low = 0, high = last ? squares_.sum() : poles_[index + 1] - anchor;
  double offset = size == 1 ? high : high / 2;

  for (int step = 0; size > 1; ++step) {
    const Terms left = sum_terms(poles_.data(), squares_.data(), split, anchor, offset);
    const Terms right =
        sum_terms(poles_.data() + split, squares_.data() + split, size - split, anchor, offset);
    const double value = 1 + left.value + right.value, slope = left.slope + right.slope;
    if (step == 0 && !last && value < 0) {  // The root is nearer the upper pole.
      anchor = poles_[index + 1];
      offset = -offset;
      high = 0;
    }
    const double rounding = 1 + 4 * (std::abs(left.value) + std::abs(right.value));
    if (std::abs(value) <= epsilon * (rounding + std::abs(offset) * slope)) break;
    (value < 0 ? low : high) = offset;

    const double below = poles_[split - 1] - anchor - offset;
    const double above = poles_[split] - anchor - offset;
    const double a = (below + above) * value - below * above * slope;
    const double b = below * above * value;
    const double c = value - below * left.slope - above * right.slope;
    // The root of c t^2 - a t + b between the poles, or past both for the last, without cancelling.
    const double root = (last ? -1 : 1) * std::sqrt(std::abs(a * a - 4 * b * c));
    double next = offset + (a * root <= 0 ? (a - root) / (2 * c) : 2 * b / (a + root));
    constexpr int patience = 30;  // After this, every other step bisects.
    if (!(low < next && next < high) || (step > patience && step % 2)) next = (low + high) / 2;
    if (!(low < next && next < high)) break;
    offset = next;
  }
  anchors_[index] = anchor;
  offsets_[index] = offset;
}

void RankOneUpdate::vector(Index index, Eigen::Ref<RowVector> out) const {
  out = exact_z_.array() / ((poles_.array() - anchors_[index]) - offsets_[index]);
  out *= 1 / out.norm();
}

}  // namespace covary
