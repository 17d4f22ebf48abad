// Eigen's packet operations behind one small type. Kernels are written on this once, and compile
// for every instruction set. No other file uses intrinsics or Eigen's internals.
#pragma once

#include <Eigen/Core>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "base/parallel.hpp"
#include "covary/matrix.hpp"

#define COVARY_INLINE EIGEN_ALWAYS_INLINE
#if defined(__GNUC__)
#define COVARY_UNROLL _Pragma("GCC unroll 32")
#define COVARY_UNROLL_TWICE _Pragma("GCC unroll 2")
#else
#define COVARY_UNROLL
#define COVARY_UNROLL_TWICE
#endif

#if defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"  // Vector types as template arguments.
#endif

namespace covary::simd {

namespace packet = Eigen::internal;

template <class T>
inline constexpr Index lanes = packet::packet_traits<T>::size;

#if defined(EIGEN_VECTORIZE_AVX512) || EIGEN_ARCH_ARM64
inline constexpr int registers = 32;
#else
inline constexpr int registers = 16;
#endif

/// `count` rounded up to whole packs.
template <class T>
constexpr Index padded(Index count) {
  return round_up(count, lanes<T>);
}

#if defined(__clang__) || __GNUC__ >= 12
#define COVARY_HAS_SHUFFLES
/// The compiler's own vector type, for the few things that Eigen 3.4's packets do through memory,
/// which stalls, or in needless steps.
template <class T, Index N>
struct Native {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};
#else
template <class T, Index N>
struct Native {
  using Type = std::array<T, N>;
};
#endif

template <class T>
struct Pack {
  using Raw = typename packet::packet_traits<T>::type;
  Raw raw;

  Pack() = default;
  COVARY_INLINE Pack(Raw value) : raw(value) {}
  COVARY_INLINE Pack(T value) : raw(packet::pset1<Raw>(value)) {}

  /// Lane `i` is `value(i)`.
  template <class Value>
  static COVARY_INLINE Pack from(Value value) {
    return from(value, std::make_integer_sequence<Index, lanes<T>>());
  }
  template <class Value, Index... Lanes>
  static COVARY_INLINE Pack from(Value value, std::integer_sequence<Index, Lanes...>) {
    return std::bit_cast<Raw>(typename Native<T, lanes<T>>::Type{static_cast<T>(value(Lanes))...});
  }
  static COVARY_INLINE Pack load(const T* cells) { return packet::ploadu<Raw>(cells); }
  static COVARY_INLINE Pack load(const float* cells)
    requires std::is_same_v<T, double>
  {
    return from([cells](Index i) { return cells[i]; });
  }
  COVARY_INLINE void store(T* cells) const { packet::pstoreu(cells, raw); }
  COVARY_INLINE void add_to(T* cells) const { (load(cells) + *this).store(cells); }
  COVARY_INLINE T sum() const { return packet::predux(raw); }
  COVARY_INLINE T least() const { return packet::predux_min(raw); }

  friend COVARY_INLINE Pack operator+(Pack a, Pack b) { return packet::padd(a.raw, b.raw); }
  friend COVARY_INLINE Pack operator-(Pack a, Pack b) { return packet::psub(a.raw, b.raw); }
  friend COVARY_INLINE Pack operator*(Pack a, Pack b) { return packet::pmul(a.raw, b.raw); }
  friend COVARY_INLINE Pack operator/(Pack a, Pack b) { return packet::pdiv(a.raw, b.raw); }
  friend COVARY_INLINE Pack operator&(Pack a, Pack b) { return packet::pand(a.raw, b.raw); }
  friend COVARY_INLINE Pack operator|(Pack a, Pack b) { return packet::por(a.raw, b.raw); }
  /// A mask for `select`; false where either side is NaN.
  friend COVARY_INLINE Pack operator<(Pack a, Pack b) { return packet::pcmp_lt(a.raw, b.raw); }
  friend COVARY_INLINE Pack select(Pack mask, Pack yes, Pack no) {
    return packet::pselect(mask.raw, yes.raw, no.raw);
  }
  /// a * b + c
  friend COVARY_INLINE Pack fma(Pack a, Pack b, Pack c) {
    return packet::pmadd(a.raw, b.raw, c.raw);
  }
  friend COVARY_INLINE Pack min(Pack a, Pack b) { return packet::pmin(a.raw, b.raw); }
  friend COVARY_INLINE Pack max(Pack a, Pack b) { return packet::pmax(a.raw, b.raw); }
  friend COVARY_INLINE Pack abs(Pack a) { return packet::pabs(a.raw); }
  friend COVARY_INLINE Pack sqrt(Pack a) { return packet::psqrt(a.raw); }
  friend COVARY_INLINE Pack exp(Pack a) { return packet::pexp(a.raw); }
  friend COVARY_INLINE Pack log(Pack a) { return packet::plog(a.raw); }
};

/// A bit for each lane in which a <= b.
template <class T>
COVARY_INLINE std::uint32_t bits_at_most(Pack<T> a, Pack<T> b) {
  [[maybe_unused]] constexpr bool is_float = std::is_same_v<T, float>;
#if defined(EIGEN_VECTORIZE_AVX512)
  if constexpr (is_float) {
    return _mm512_cmp_ps_mask(a.raw, b.raw, _CMP_LE_OQ);
  } else {
    return _mm512_cmp_pd_mask(a.raw, b.raw, _CMP_LE_OQ);
  }
#elif defined(EIGEN_VECTORIZE_AVX)
  if constexpr (is_float) {
    return _mm256_movemask_ps(packet::pcmp_le(a.raw, b.raw));
  } else {
    return _mm256_movemask_pd(packet::pcmp_le(a.raw, b.raw));
  }
#else
  T left[lanes<T>], right[lanes<T>];
  a.store(left);
  b.store(right);
  std::uint32_t bits = 0;
  for (Index i = 0; i < lanes<T>; ++i) bits |= std::uint32_t{left[i] <= right[i]} << i;
  return bits;
#endif
}

#ifdef COVARY_HAS_SHUFFLES

template <Index... Lanes>
COVARY_INLINE Pack<float> narrow(Pack<double> low, Pack<double> high,
                                 std::integer_sequence<Index, Lanes...>) {
  using Half = Native<float, lanes<double>>::Type;
  return Pack<float>::Raw(__builtin_shufflevector(
      __builtin_convertvector(low.raw, Half), __builtin_convertvector(high.raw, Half), Lanes...));
}

/// Two packs of doubles, rounded into one of floats.
COVARY_INLINE Pack<float> narrow(Pack<double> low, Pack<double> high) {
  return narrow(low, high, std::make_integer_sequence<Index, lanes<float>>());
}

/// Swaps the off-diagonal quarters of each square of side 2 * Size, then does so within those.
/// Squares of four floats instead part their even and odd lanes twice, in one instruction a pack.
template <Index Size, class T, Index... Lanes>
COVARY_INLINE void transpose(Pack<T>* square, std::integer_sequence<Index, Lanes...> each) {
  constexpr bool parts = std::is_same_v<T, float> && Size <= 2;
  constexpr Index n = lanes<T>, gap = parts ? 3 - Size : Size;
  constexpr auto source = [](Index lane) {
    if (parts) return (lane & 2 ? n : 0) + (lane & ~3) + 2 * (lane & 1);
    return lane & Size ? n + lane - Size : lane;
  };
  COVARY_UNROLL
  for (Index i = 0; i < n; ++i) {
    if (i & gap) continue;
    using Values = typename Native<T, n>::Type;
    const auto a = reinterpret_cast<Values>(square[i].raw);
    const auto b = reinterpret_cast<Values>(square[i + gap].raw);
    square[i].raw = __builtin_shufflevector(a, b, source(Lanes)...);
    square[i + gap].raw = __builtin_shufflevector(a, b, (source(Lanes) + (parts ? 1 : Size))...);
  }
  if constexpr (Size > 1) transpose<Size / 2>(square, each);
}

/// Transposes a square of `lanes<T>` packs, in fewer steps than Eigen 3.4 takes.
template <class T>
COVARY_INLINE void transpose(Pack<T>* square) {
  transpose<lanes<T> / 2>(square, std::make_integer_sequence<Index, lanes<T>>());
}

#else

COVARY_INLINE Pack<float> narrow(Pack<double> low, Pack<double> high) {
  double cells[lanes<float>];
  low.store(cells);
  high.store(cells + lanes<double>);
  return Pack<float>::from([&](Index i) { return cells[i]; });
}

template <class T>
COVARY_INLINE void transpose(Pack<T>* square) {
  packet::PacketBlock<typename Pack<T>::Raw, lanes<T>> block;
  for (Index i = 0; i < lanes<T>; ++i) block.packet[i] = square[i].raw;
  packet::ptranspose(block);
  for (Index i = 0; i < lanes<T>; ++i) square[i].raw = block.packet[i];
}

#endif

/// Adds the lanes of pack i of a square, in order, to totals[i]. Overwrites the square.
template <class T>
COVARY_INLINE void add_lane_sums(Pack<T>* square, T* totals) {
  transpose(square);
  Pack<T> total = Pack<T>::load(totals);
  COVARY_UNROLL
  for (Index i = 0; i < lanes<T>; ++i) total = total + square[i];
  total.store(totals);
}

/// The cell `offset` from `base` need not exist.
template <class T>
COVARY_INLINE void prefetch(const T* base, Index offset = 0) {
  const auto* cell =
      reinterpret_cast<const T*>(reinterpret_cast<std::uintptr_t>(base) + offset * sizeof(T));
#if defined(__GNUC__)
  __builtin_prefetch(cell, 0, 2);
  __asm__ volatile("");  // Or GCC deletes a function that only prefetches, as having no effect.
#else
  packet::prefetch(cell);
#endif
}

}  // namespace covary::simd

#if defined(__GNUC__)
#pragma GCC diagnostic pop
#endif
