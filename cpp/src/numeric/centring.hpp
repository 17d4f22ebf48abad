// How the tile loaders turn input cells into centred packs.
#pragma once

#include "numeric/origin.hpp"

namespace covary {

/// A pack's worth of cells, side by side in memory.
template <class In>
struct Adjacent {
  const In* cells;

  template <class T>
  COVARY_INLINE simd::Pack<T> pack(Index first = 0) const {
    return simd::Pack<T>::load(cells + first);
  }
};

/// A pack's worth of cells, of which number i is `cell(i)`.
template <class Cell>
struct Scattered {
  Cell cell;

  template <class T>
  COVARY_INLINE simd::Pack<T> pack(Index first = 0) const {
    return simd::Pack<T>::from([&](Index i) { return cell(first + i); });
  }
};

template <class In>
Adjacent(const In*) -> Adjacent<In>;
template <class Cell>
Scattered(Cell) -> Scattered<Cell>;

/// Centres cells of type In into packs of type Out, in the wider of the two types.
template <class In, class Out>
struct Centring {
  using Wide = std::common_type_t<In, Out>;
  static constexpr Index halves = simd::lanes<Out> / simd::lanes<Wide>;
  Origin::Cells<Wide> origin;

  struct Loaded {
    simd::Pack<Wide> center[halves], factor[halves], shift;

    template <class Cells>
    COVARY_INLINE simd::Pack<Out> operator()(const Cells& cells) const {
      const auto centred = [&](Index half) {
        const simd::Pack<Wide> value =
            cells.template pack<Wide>(half * simd::lanes<Wide>) - center[half];
        if constexpr (std::is_same_v<Wide, float>) return fma(value, factor[half], shift);
        return value * factor[half];
      };
      if constexpr (halves == 1) {
        return centred(0);
      } else {
        return simd::narrow(centred(0), centred(1));
      }
    }
  };

  /// For a pack of consecutive columns from `col`.
  COVARY_INLINE Loaded across(Index col) const {
    return load(
        [col](const Wide* part, Index lane) { return simd::Pack<Wide>::load(part + col + lane); });
  }
  /// For a pack of cells of one column.
  COVARY_INLINE Loaded down(Index col) const {
    return load([col](const Wide* part, Index) { return simd::Pack<Wide>(part[col]); });
  }

  template <class Load>
  COVARY_INLINE Loaded load(Load part) const {
    Loaded loaded;
    for (Index half = 0; half < halves; ++half) {
      loaded.center[half] = part(origin.center, half * simd::lanes<Wide>);
      loaded.factor[half] = part(origin.factor, half * simd::lanes<Wide>);
    }
    loaded.shift = std::is_same_v<Wide, float> ? part(origin.shift, 0) : Wide{0};
    return loaded;
  }
};

template <class Out>
struct NoCentring {
  COVARY_INLINE NoCentring across(Index) const { return {}; }
  COVARY_INLINE NoCentring down(Index) const { return {}; }
  template <class Cells>
  COVARY_INLINE simd::Pack<Out> operator()(const Cells& cells) const {
    return cells.template pack<Out>();
  }
};

}  // namespace covary
