// The leading singular values and vectors of centred data, as accurate as an SVD's but at the cost
// of cross-products or less.
#pragma once

#include "covary/moments.hpp"
#include "numeric/centred.hpp"
#include "numeric/eigen/symmetric.hpp"

namespace covary {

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

/// A root of the dense `scatter` of `data` about `center`, with no more rows than columns. Small
/// directions are as accurate as in an SVD of the standardised columns.
Matrix compact_root(const DataView& data, std::span<const double> center, Weights weights,
                    const Scatter& scatter);

/// The same from the scatter alone. No row of the data can be read from the result.
Matrix compact_root(const Scatter& scatter);

}  // namespace covary
