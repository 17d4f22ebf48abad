#include "numeric/distributions.hpp"

#include <cmath>
#include <numbers>
#include <utility>

#include "numeric/dense.hpp"

namespace covary {
namespace {

/// The expansions take about the root of the degrees of freedom, so this is never reached.
constexpr int most_terms = 10'000'000;

/// Stirling's series. `std::lgamma` writes to a global, so is not safe in threads.
double log_gamma(double x) {
  double product = 1;
  for (; x < 16; ++x) product *= x;
  const double y = 1 / (x * x);
  const double series = (1.0 / 12 - y * (1.0 / 360 - y * (1.0 / 1260 - y / 1680))) / x;
  return (x - 0.5) * std::log(x) - x + std::log(2 * std::numbers::pi) / 2 + series -
         std::log(product);
}

/// first + a1 / (b1 + a2 / (b2 + ...)), where `term(i)` is (a_i, b_i), by Lentz's method.
template <class Term>
double continued_fraction(double first, Term term) {
  const auto not_zero = [](double x) { return x == 0 ? 1e-300 : x; };
  double value = not_zero(first), upper = value, lower = 0;
  for (int i = 1; i < most_terms; ++i) {
    const auto [a, b] = term(i);
    upper = not_zero(b + a / upper);
    lower = 1 / not_zero(b + a * lower);
    value *= upper * lower;
    if (!(std::abs(upper * lower - 1) > 4 * epsilon)) break;
  }
  return value;
}

/// The regularised incomplete beta function at x, where y = 1 - x.
double incomplete_beta(double a, double b, double x, double y) {
  if (x <= 0) return 0;
  if (x * (b + 1) > y * (a + 1)) return 1 - incomplete_beta(b, a, y, x);
  const double front =
      a * std::log(x) + b * std::log(y) + log_gamma(a + b) - log_gamma(a) - log_gamma(b);
  return std::exp(front) / a / continued_fraction(1, [&](int i) {
           const double m = i / 2, top = i % 2 ? -(a + m) * (a + b + m) : m * (b - m);
           return std::pair(top * x / ((a + i - 1) * (a + i)), 1.0);
         });
}

/// A point in the unit disc, and its squared radius.
double draw_in_disc(Random& random, double& x, double& y) {
  for (;;) {
    x = 2 * random.uniform() - 1;
    y = 2 * random.uniform() - 1;
    if (const double square = x * x + y * y; square < 1 && square > 0) return square;
  }
}

}  // namespace

double normal_cdf(double x) {
  return std::erfc(-x / std::numbers::sqrt2) / 2;
}

double normal_quantile(double probability) {
  if (probability > 0.5) return -normal_quantile(1 - probability);
  // The log of the distribution function is concave, so Newton's steps rise to the root.
  double x = -std::sqrt(-2 * std::log(probability));
  for (double step = 1; step > 1e-9; x += step) {
    const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
    step = std::log(probability / normal_cdf(x)) * normal_cdf(x) / density;
  }
  return x;
}

double chi_square_tail(double x, double df) {
  if (x <= 0) return 1;
  const double a = df / 2, z = x / 2, front = std::exp(a * std::log(z) - z - log_gamma(a));
  if (z > a + 1) {
    return front / continued_fraction(
                       z + 1 - a, [&](int i) { return std::pair(i * (a - i), z + 2 * i + 1 - a); });
  }
  double term = 1 / a, sum = term;
  for (int i = 1; i < most_terms && term > epsilon * sum; ++i) sum += term *= z / (a + i);
  return 1 - front * sum;
}

double f_tail(double x, double df1, double df2) {
  if (x <= 0) return 1;
  const double ratio = df1 * x / df2;
  return incomplete_beta(df2 / 2, df1 / 2, 1 / (1 + ratio), 1 / (1 + 1 / ratio));
}

/// Marsaglia's polar method, with the logarithms taken a batch at a time.
void fill_normal(Random& random, std::span<double> out) {
  constexpr Index pairs = 32;
  Eigen::Array<double, pairs, 2> points;
  Eigen::Array<double, pairs, 1> squares;
  for (Index first = 0; first < std::ssize(out); first += 2 * pairs) {
    for (Index i = 0; i < pairs; ++i) squares[i] = draw_in_disc(random, points(i, 0), points(i, 1));
    squares = (-2 * squares.log() / squares).sqrt();
    points.colwise() *= squares;
    std::copy_n(points.data(), std::min(2 * pairs, std::ssize(out) - first), &out[first]);
  }
}

/// Twice a gamma variate (Marsaglia and Tsang 2000).
double draw_chi_square(Random& random, double df) {
  if (df < 2) {
    const double shrink = std::pow(1 - random.uniform(), 2 / df);
    return shrink * draw_chi_square(random, df + 2);
  }
  const double d = df / 2 - 1.0 / 3;
  for (;;) {
    double x, unused;
    const double square = draw_in_disc(random, x, unused);
    x *= std::sqrt(-2 * std::log(square) / square);
    const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(1 - random.uniform()) < x * x / 2 + d * (1 - v + std::log(v))) {
      return 2 * d * v;
    }
  }
}

}  // namespace covary
