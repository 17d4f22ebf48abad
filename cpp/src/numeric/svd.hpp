// The leading singular values and vectors of centred data, as accurate as an SVD's but at the cost
// of cross-products or less.
#pragma once

#include "covary/moments.hpp"
#include "numeric/centred.hpp"
#include "numeric/eigen/symmetric.hpp"

namespace covary {

/// An eigenvalue of cross-products is wrong by up to the rounding of the largest. Down to this
/// ratio it keeps 10 digits in double, and 4 or 5 after float32 products.
inline double least_ratio(Precision precision) {
  return precision == Precision::float32 ? 1e-4 : 1e-6;
}

/// The ratio of squared singular values below which even an SVD finds only rounding error.
inline double rounding_level(Index size) {
  return 256 * size * epsilon * epsilon;
}

/// A fixed number of components, or a rule that picks it from all the squared singular values.
struct Wanted {
  Index count = 0;
  const VectorCount* rule = nullptr;
};

struct Spectrum {
  RowVector squares;     ///< Squared singular values, falling; exactly 0 below rounding level.
  RowMatrix vectors;     ///< Right singular vectors, as rows.
  double remainder = 0;  ///< The sum of the squares that were left out.
};

/// `total` is the sum of the squared cells of `a`. `known`, if given, is A'A from products in
/// `precision`. The route is picked by cost:
///  - block Lanczos on the data, for a few components of a large matrix;
///  - else the eigenvectors of A'A or of A A', whichever is smaller.
/// Components too small to survive that squaring are then refined by further passes over the data.
/// That takes double, so with float32 products the result is then nothing.
std::optional<Spectrum> try_spectrum(const Centred& a, double total, const Wanted& wanted,
                                     Precision precision, const Matrix* known = nullptr);

inline Spectrum leading_spectrum(const Centred& a, double total, const Wanted& wanted,
                                 const Matrix* known = nullptr) {
  return *try_spectrum(a, total, wanted, Precision::float64, known);
}

/// The same from A'A alone, whose entries have relative error `rounding`, so with no refinement.
Spectrum leading_spectrum(const Matrix& products, double total, const Wanted& wanted,
                          double rounding = epsilon);

}  // namespace covary
