#pragma once

#include <cstdint>
#include <iterator>
#include <utility>

namespace covary {

/// SplitMix64 (Steele, Lea and Flood 2014). Integer arithmetic alone, unlike <random>'s
/// distributions, so one seed gives the same numbers on every platform.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }
  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// From 0 to `count` - 1.
  std::ptrdiff_t below(std::ptrdiff_t count) {
    return static_cast<std::ptrdiff_t>(uniform() * static_cast<double>(count));
  }
  template <class Items>
  void shuffle(Items& items) {
    for (auto i = std::ssize(items); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }
  /// A separate stream, for a restart or a task.
  Random split() { return Random(bits()); }
  /// One of a family of separate streams, for tasks that run in any order.
  static Random stream(std::uint64_t seed, std::int64_t index) {
    return Random(Random(seed).bits() + static_cast<std::uint64_t>(index)).split();
  }

 private:
  std::uint64_t state_;
};

}  // namespace covary
