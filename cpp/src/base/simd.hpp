// Eigen's packet operations behind one small type. Kernels are written on this once, and compile
// for every instruction set. No other file uses intrinsics or Eigen's internals.
#pragma once

#include <Eigen/Core>
#include <bit>
#include <cstdint>
#include <utility>

#include "base/parallel.hpp"
#include "covary/matrix.hpp"

#define COVARY_INLINE EIGEN_ALWAYS_INLINE
#if defined(__GNUC__)
#define COVARY_UNROLL _Pragma("GCC unroll 32")
#else
#define COVARY_UNROLL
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

template <class T>
struct Pack {
  using Raw = typename packet::packet_traits<T>::type;
  Raw raw;

  Pack() = default;
  COVARY_INLINE Pack(Raw value) : raw(value) {}
  COVARY_INLINE Pack(T value) : raw(packet::pset1<Raw>(value)) {}

  /// Lane `i` is `value(i)`. Compilers turn this into vector loads and conversions.
  template <class Value>
  static COVARY_INLINE Pack from(Value value) {
    alignas(64) T cells[lanes<T>];
    for (Index i = 0; i < lanes<T>; ++i) cells[i] = static_cast<T>(value(i));
    return packet::pload<Raw>(cells);
  }
  static COVARY_INLINE Pack load(const T* cells) { return packet::ploadu<Raw>(cells); }
  template <class Other>
  static COVARY_INLINE Pack load(const Other* cells) {
    return from([cells](Index i) { return cells[i]; });
  }
  COVARY_INLINE void store(T* cells) const { packet::pstoreu(cells, raw); }
  COVARY_INLINE void add_to(T* cells) const { (load(cells) + *this).store(cells); }
  COVARY_INLINE T sum() const { return packet::predux(raw); }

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
  friend COVARY_INLINE Pack sqrt(Pack a) { return packet::psqrt(a.raw); }
  friend COVARY_INLINE Pack exp(Pack a) { return packet::pexp(a.raw); }
  friend COVARY_INLINE Pack log(Pack a) { return packet::plog(a.raw); }
};

/// Transposes a square of `lanes<T>` packs.
template <class T>
COVARY_INLINE void transpose(Pack<T>* square) {
  packet::PacketBlock<typename Pack<T>::Raw, lanes<T>> block;
  COVARY_UNROLL
  for (Index i = 0; i < lanes<T>; ++i) block.packet[i] = square[i].raw;
  packet::ptranspose(block);
  COVARY_UNROLL
  for (Index i = 0; i < lanes<T>; ++i) square[i].raw = block.packet[i];
}

template <class T>
COVARY_INLINE void prefetch(const T* cell) {
  packet::prefetch(cell);
}

}  // namespace covary::simd

#if defined(__GNUC__)
#pragma GCC diagnostic pop
#endif
