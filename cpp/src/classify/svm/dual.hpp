#pragma once

#include "numeric/dense.hpp"

namespace covary {

/// Maximises the sum of y b, less b'K b / 2, for signed multipliers b that sum to 0. A row with
/// y = 1 has b from 0 to its price, and a row with y = -1 from minus its price to 0.
struct Dual {
  std::vector<Index> rows;
  Vector prices;  ///< Times y.
  Vector multipliers;
  Vector gradient;  ///< y - K b

  Index size() const { return std::ssize(rows); }
  double lower(Index i) const { return std::min(prices[i], 0.0); }
  double upper(Index i) const { return std::max(prices[i], 0.0); }
  bool can_rise(Index i) const { return multipliers[i] < upper(i); }
  bool can_fall(Index i) const { return multipliers[i] > lower(i); }
  bool is_free(Index i) const { return can_rise(i) && can_fall(i); }
  void add(Index row, double price);
  Dual part(const std::vector<Index>& places) const;

  /// Of the gradient: the highest where b can rise, and the lowest where it can fall.
  struct Extremes {
    double high = -infinity;
    double low = infinity;

    double violation() const { return high - low; }
  };
  Extremes extremes() const;
  /// The places that could be in a violating pair, were their gradient off by `slack`.
  std::vector<Index> contenders(Extremes extremes, double slack) const;
  double bias() const;
};

/// SMO, with the whole `kernel` at hand, until the violation is at most `tol`. Returns the steps.
Index take_pair_steps(Dual& dual, Padded<const double> kernel, double tol, Index most_steps);

}  // namespace covary
