// Tail probabilities for tests, and random draws.
#pragma once

#include <span>

#include "base/random.hpp"

namespace covary {

double normal_cdf(double x);
/// For a probability strictly between 0 and 1.
double normal_quantile(double probability);

/// The chance of exceeding `x`. Small ones keep their relative accuracy.
double chi_square_tail(double x, double df);
double f_tail(double x, double df1, double df2);

void fill_normal(Random& random, std::span<double> out);
double draw_chi_square(Random& random, double df);

}  // namespace covary
