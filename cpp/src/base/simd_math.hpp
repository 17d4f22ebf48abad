#pragma once

#include <limits>
#include <numbers>

#include "base/simd.hpp"

namespace covary::simd {

/// e^x for x up to about 0, within two roundings, in half the steps of the general function. What
/// would come near the subnormal numbers is 0.
template <class T>
COVARY_INLINE Pack<T> exp_of_negative(Pack<T> x) {
  using Limits = std::numeric_limits<T>;
  constexpr T least = (Limits::min_exponent + 1) * std::numbers::ln2_v<T>;
#ifdef COVARY_HAS_SHUFFLES
  // x = n ln 2 + r. Adding `rounder` leaves the exponent field of 2^n in the lowest bits.
  constexpr bool is_float = std::is_same_v<T, float>;
  constexpr T rounder = T{1.5} / Limits::epsilon() + (Limits::max_exponent - 1);
  constexpr T ln2_high = 0.693145751953125, ln2_low = 1.42860682030941723212e-6;
  const Pack<T> shifted = fma(x, std::numbers::log2e_v<T>, rounder), n = shifted - rounder;
  const Pack<T> r = fma(n, -ln2_low, fma(n, -ln2_high, x));
  constexpr auto terms = [] {
    std::array<T, is_float ? 8 : 13> taylor{1};
    for (std::size_t i = 1; i < taylor.size(); ++i) taylor[i] = taylor[i - 1] / i;
    return taylor;
  }();
  Pack<T> series = terms.back();
  COVARY_UNROLL
  for (int i = terms.size() - 2; i >= 0; --i) series = fma(series, r, terms[i]);
  using Bits =
      typename Native<std::conditional_t<is_float, std::uint32_t, std::uint64_t>, lanes<T>>::Type;
  const Bits power = std::bit_cast<Bits>(shifted.raw) << (Limits::digits - 1);
  return select(x < least, T{0}, series * std::bit_cast<typename Pack<T>::Raw>(power));
#else
  return select(x < least, T{0}, exp(max(x, least)));
#endif
}

/// Within a few roundings of 1, not of the result.
template <class T>
COVARY_INLINE Pack<T> tanh(Pack<T> x) {
  const Pack<T> tail = exp_of_negative(abs(x) * T{-2});
  return (T{1} - tail) / (T{1} + tail) | (x & T{-0.0});
}

}  // namespace covary::simd
