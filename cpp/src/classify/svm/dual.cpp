#include "classify/svm/dual.hpp"

#include <cmath>

#include "base/scratch.hpp"

namespace covary {
namespace {

using Pack = simd::Pack<double>;
constexpr Index lanes = simd::lanes<double>;
constexpr double barred = 1e300;

/// Finds the place of the greatest value with one `max` a pack: each value carries its place in its
/// lowest bits.
class Leader {
 public:
  static constexpr std::uint64_t place_bits = (1 << 11) - 1;

  COVARY_INLINE void offer(Pack values, const double* places) {
    best_ = max(best_, (values & std::bit_cast<double>(~place_bits)) | Pack::load(places));
  }
  Index place() const {
    return static_cast<Index>(std::bit_cast<std::uint64_t>((best_ * -1.0).least()) & place_bits);
  }

 private:
  Pack best_ = -infinity;
};

}  // namespace

void Dual::add(Index row, double price) {
  rows.push_back(row);
  prices.push_back(price);
  multipliers.push_back(0);
  gradient.push_back(price > 0 ? 1 : -1);
}

Dual Dual::part(const std::vector<Index>& places) const {
  const auto pick = [&]<class T>(const std::vector<T>& all) {
    std::vector<T> some(places.size());
    std::ranges::transform(places, some.begin(), [&](Index i) { return all[i]; });
    return some;
  };
  return {pick(rows), pick(prices), pick(multipliers), pick(gradient)};
}

Dual::Extremes Dual::extremes() const {
  Pack highs = infinity, lows = infinity;
  Index i = 0;
  for (; i + lanes <= size(); i += lanes) {
    const Pack price = Pack::load(&prices[i]), own = Pack::load(&multipliers[i]);
    const Pack slope = Pack::load(&gradient[i]);
    highs = min(highs, select(own < max(price, Pack(0.0)), slope * -1.0, infinity));
    lows = min(lows, select(min(price, Pack(0.0)) < own, slope, infinity));
  }
  Extremes result{-highs.least(), lows.least()};
  for (; i < size(); ++i) {
    if (can_rise(i)) result.high = std::max(result.high, gradient[i]);
    if (can_fall(i)) result.low = std::min(result.low, gradient[i]);
  }
  return result;
}

std::vector<Index> Dual::contenders(Extremes extremes, double slack) const {
  std::vector<Index> places(size() + 1);
  Index count = 0;
  for (Index i = 0; i < size(); ++i) {
    places[count] = i;
    const bool is_high = gradient[i] >= extremes.low - slack;
    const bool is_low = gradient[i] <= extremes.high + slack;
    const bool rises = can_rise(i), falls = can_fall(i);
    count += (rises & is_high) | (falls & is_low);
  }
  places.resize(count);
  return places;
}

double Dual::bias() const {
  double sum = 0, count = 0;
  for (Index i = 0; i < size(); ++i) {
    // One that only rounding keeps off its bound says nothing of the bias.
    const double room = std::min(upper(i) - multipliers[i], multipliers[i] - lower(i));
    if (room > 1e-10 * std::abs(multipliers[i])) sum += gradient[i], ++count;
  }
  const auto [high, low] = extremes();
  return count > 0          ? sum / count
         : std::isinf(high) ? low
         : std::isinf(low)  ? high
                            : (high + low) / 2;
}

Index take_pair_steps(Dual& dual, Padded<const double> kernel, double tol, Index most_steps) {
  const Index size = dual.size(), width = simd::padded<double>(size);
  const Scratch<double> memory(5 * width);
  double *const slopes = memory.data(), *const diagonal = slopes + width;
  double *const rise_bars = diagonal + width, *const fall_bars = rise_bars + width;
  double* const places = fall_bars + width;
  const auto set_bars = [&](Index i) {
    rise_bars[i] = i < size && dual.can_rise(i) ? 0 : barred;
    fall_bars[i] = i < size && dual.can_fall(i) ? 0 : barred;
  };
  // Slopes are held relative to their middle, where `Leader` costs them no digits.
  const Dual::Extremes start = dual.extremes();
  const double middle = start.high / 2 + start.low / 2;
  double least_bend = 1e-290;
  for (Index i = 0; i < width; ++i) {
    slopes[i] = i < size ? dual.gradient[i] - middle : 0;
    diagonal[i] = i < size ? kernel.row(i)[i] : 0;
    least_bend = std::max(least_bend, 1e-14 * std::abs(diagonal[i]));
    places[i] = std::bit_cast<double>(i);
    set_bars(i);
  }

  const double *first_row = kernel.data, *second_row = kernel.data;
  double move = 0;
  for (Index step = 0;; ++step) {
    Leader highest;
    for (Index i = 0; i < width; i += lanes) {
      const Pack slope =
          fma(Pack::load(second_row + i) - Pack::load(first_row + i), move, Pack::load(slopes + i));
      slope.store(slopes + i);
      highest.offer(slope - Pack::load(rise_bars + i), places + i);
    }
    const Index first = highest.place();
    if (step == most_steps || rise_bars[first] > 0) return step;
    first_row = kernel.row(first);

    Leader best;  // Of the partners, by the gain of an unbounded step.
    Pack least = infinity;
    for (Index i = 0; i < width; i += lanes) {
      const Pack slope = Pack::load(slopes + i) + Pack::load(fall_bars + i);
      const Pack gap = max(slopes[first] - slope, Pack(0.0));
      const Pack bend =
          fma(Pack::load(first_row + i), -2.0, Pack::load(diagonal + i) + diagonal[first]);
      least = min(least, slope);
      best.offer(gap * gap / max(bend, Pack(least_bend)), places + i);
    }
    if (slopes[first] - least.least() <= tol) return step;
    const Index second = best.place();
    second_row = kernel.row(second);

    const double bend =
        std::max(diagonal[first] + diagonal[second] - 2 * first_row[second], least_bend);
    double &rising = dual.multipliers[first], &falling = dual.multipliers[second];
    const double up = dual.upper(first) - rising, down = falling - dual.lower(second);
    move = std::min({(slopes[first] - slopes[second]) / bend, up, down});
    constexpr double whole = 1 - 1e-13;  // Of the room: what is left beyond it is rounding.
    rising = move >= whole * up ? dual.upper(first) : rising + move;
    falling = move >= whole * down ? dual.lower(second) : falling - move;
    set_bars(first);
    set_bars(second);
  }
}

}  // namespace covary
