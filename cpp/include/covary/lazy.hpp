#pragma once

#include <atomic>
#include <memory>

namespace covary::detail {

/// What a model derives from its fields when it first scores. Safe from any thread, and without a
/// lock that a `fork` could strand. A copy starts empty, so edit a copy, not a model in use.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) noexcept {}
  Lazy& operator=(const Lazy&) noexcept {
    delete value_.exchange(nullptr);
    return *this;
  }
  ~Lazy() { delete value_.load(); }

  template <class Make>
  const T& get(Make&& make) const {
    Owner* current = value_.load(std::memory_order_acquire);
    if (!current) {
      auto fresh = std::make_unique<Owner>(std::make_shared<T>(make()));
      if (value_.compare_exchange_strong(current, fresh.get())) current = fresh.release();
    }
    return **current;
  }

 private:
  using Owner = std::shared_ptr<const T>;  // Can be destroyed where T is incomplete.
  mutable std::atomic<Owner*> value_ = nullptr;
};

}  // namespace covary::detail
