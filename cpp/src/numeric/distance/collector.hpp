#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <vector>

#include "numeric/dense.hpp"

namespace covary {

/// What a search wants for each of its queries.
struct Wish {
  Index count;               ///< The most neighbours,
  double radius = infinity;  ///< and the farthest.
  bool skips_self = false;   ///< Query i is object i, and not its own neighbour.
  /// If given, query i is object i, and only objects of another label count. Those of the label
  /// `idle` seek nothing.
  const std::int32_t* labels = nullptr;
  std::int32_t idle = -1;
};

/// Keeps the nearest of the objects that it is offered, for one query.
class Collector {
 public:
  using Entry = std::pair<double, std::int32_t>;

  void reset(const Wish& wish, Index query, double most_key) {
    wish_ = &wish;
    query_ = query;
    found_.clear();
    worst_ = {is_idle() ? -1 : most_key, std::numeric_limits<std::int32_t>::max()};
  }

  bool is_idle() const { return wish_->labels && wish_->labels[query_] == wish_->idle; }
  /// -1 if the search has no labels.
  std::int32_t label() const { return wish_->labels ? wish_->labels[query_] : -1; }
  /// An entry must be less than this to be kept.
  const Entry& worst() const { return worst_; }

  bool is_eligible(std::int32_t index) const {
    return !(wish_->skips_self && index == query_) &&
           !(wish_->labels && wish_->labels[index] == label());
  }
  void offer(double key, std::int32_t index) {
    const Entry entry{key, index};
    if (!(entry < worst_) || !is_eligible(index)) return;
    if (std::ssize(found_) < wish_->count) {
      found_.push_back(entry);
      if (std::ssize(found_) < wish_->count) return;
      std::ranges::sort(found_);
    } else {
      auto place = found_.end() - 1;
      for (; place != found_.begin() && entry < place[-1]; --place) *place = place[-1];
      *place = entry;
    }
    worst_ = found_.back();
  }

  const std::vector<Entry>& finish() {
    if (std::ssize(found_) < wish_->count) std::ranges::sort(found_);
    return found_;
  }

 private:
  const Wish* wish_ = nullptr;
  Index query_ = 0;
  Entry worst_;
  std::vector<Entry> found_;
};

/// A bit for each of 32 `keys`. `most(lane)` bounds the pack that starts at `lane`.
template <class T, std::invocable<Index> Most>
COVARY_INLINE std::uint32_t lanes_at_most(const T* keys, Most most) {
  std::uint32_t within = 0;
  COVARY_UNROLL
  for (Index lane = 0; lane < 32; lane += simd::lanes<T>) {
    within |= simd::bits_at_most<T>(simd::Pack<T>::load(keys + lane), most(lane)) << lane;
  }
  return within;
}

template <class T>
COVARY_INLINE std::uint32_t lanes_at_most(const T* keys, T most) {
  return lanes_at_most(keys, [most](Index) { return most; });
}

/// Calls `visit(lane)` for those of 32 `keys` that may be at most `limit()`.
template <class T, class Limit, class Visit>
COVARY_INLINE void for_each_within(const T* keys, Index count, Limit limit, Visit visit) {
  std::uint32_t within = lanes_at_most<T>(keys, limit());
  if (count < 32) within &= (std::uint32_t{1} << count) - 1;
  for (; within; within &= within - 1) visit(std::countr_zero(within));
}

/// The lowest of the `places` whose lane of `keys` has their `least`.
COVARY_INLINE double first_place(double least, simd::Pack<double> keys, simd::Pack<double> places) {
  return select(least < keys, simd::Pack<double>(infinity), places).least();
}

}  // namespace covary
