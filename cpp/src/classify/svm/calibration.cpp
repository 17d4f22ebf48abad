#include "classify/svm/calibration.hpp"

#include <cmath>

#include "base/scratch.hpp"
#include "base/simd_math.hpp"
#include "numeric/lane_cholesky.hpp"
#include "numeric/origin.hpp"

namespace covary {

Sigmoid fit_sigmoid(const Vector& values, const Vector& weights) {
  constexpr int most_steps = 100, most_halvings = 40;
  using Array = Eigen::Array<double, 1, Eigen::Dynamic>;
  const auto signs = as_eigen(weights).array();
  const Array sizes = signs.abs();
  const double positives = signs.max(0.0).sum(), negatives = sizes.sum() - positives;
  const Array targets = (signs > 0).select(
      Array::Constant(sizes.size(), (positives + 1) / (positives + 2)), 1 / (negatives + 2));
  const double unit = unit_factor(as_eigen(values).cwiseAbs().maxCoeff());
  const Array x = as_eigen(values).array() * unit;
  const auto loss = [&](Sigmoid at) {
    const Array z = at.slope * x + at.offset;
    return (sizes * ((targets - 1) * z + z.max(0.0) + (1 + (-z.abs()).exp()).log())).sum();
  };

  const Sigmoid flat{0, std::log((negatives + 1) / (positives + 1))};
  Sigmoid best = flat;
  double least = loss(best);
  for (int step = 0; step < most_steps; ++step) {
    const Array shares = 1 / (1 + (best.slope * x + best.offset).min(700.0).exp());
    const Array errors = sizes * (targets - shares), bends = sizes * shares * (1 - shares);
    const double damping = 1e-12 * sizes.sum(), cross = (bends * x).sum();
    const double first = (bends * x * x).sum() + damping, second = bends.sum() + damping;
    const double by_slope = (errors * x).sum(), by_offset = errors.sum();
    const double determinant = first * second - cross * cross;
    Sigmoid move{(cross * by_offset - second * by_slope) / determinant,
                 (cross * by_slope - first * by_offset) / determinant};
    if (-(move.slope * by_slope + move.offset * by_offset) < 1e-13 * sizes.sum()) break;
    for (int halving = 0; halving < most_halvings; ++halving, move.slope /= 2, move.offset /= 2) {
      const Sigmoid next{best.slope + move.slope, best.offset + move.offset};
      if (const double own = loss(next); own < least) {
        best = next;
        least = own;
        break;
      }
    }
  }
  return best.slope > 0 ? flat : Sigmoid{best.slope * unit, best.offset};
}

/// The minimum of p'Q p with p summing to 1 is a multiple of (Q + 1 1')^-1 1.
void couple_pairs(Padded<const double> odds, Index classes, Padded<double> out) {
  using Pack = simd::Pack<double>;
  constexpr Index lanes = simd::lanes<double>;
  constexpr double least_share = 1e-15;
  const Scratch<double> memory(packed(classes) * lanes);
  const Padded<double> system{memory.data(), lanes};
  std::fill_n(system.data, packed(classes) * lanes, 1.0);
  for (Index first = 0, pair = 0; first < classes; ++first) {
    Pack(1.0).store(out.row(first));
    for (Index second = first + 1; second < classes; ++second, ++pair) {
      const Pack wins = fma(simd::tanh(Pack::load(odds.row(pair)) * 0.5), 0.5, 0.5),
                 loses = 1.0 - wins;
      (loses * loses).add_to(system.row(packed(first, first)));
      (wins * wins).add_to(system.row(packed(second, second)));
      (1.0 - wins * loses).store(system.row(packed(second, first)));
    }
  }
  LaneCholesky(system, classes, [](Index) { return least_share; }).solve(out);
  for (Index k = 0; k < classes; ++k) {
    log(max(Pack::load(out.row(k)), Pack(least_share))).store(out.row(k));
  }
}

}  // namespace covary
