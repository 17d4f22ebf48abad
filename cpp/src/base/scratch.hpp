#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "covary/matrix.hpp"

namespace covary {

/// Larger buffers go back to the system after use, so that one big job does not pin its memory.
inline constexpr std::size_t max_kept_bytes = std::size_t{8} << 20;

void* push_scratch(std::size_t bytes);
void pop_scratch();

/// Uninitialised, aligned working memory for a local variable. The thread keeps it for the next
/// call, so a kernel that has run once allocates nothing.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index count)
      : cells_(static_cast<T*>(push_scratch(static_cast<std::size_t>(count) * sizeof(T)))) {}
  ~Scratch() { pop_scratch(); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  T* data() const { return cells_; }
  T& operator[](Index index) const { return cells_[index]; }

 private:
  T* cells_;
};

/// The same for a container, which comes back with its room and its old contents. One that is too
/// large to keep is dropped.
template <class T>
class Reused {
 public:
  explicit Reused(double bytes) : is_kept_(bytes <= max_kept_bytes) {
    if (spare().empty()) return;
    value_ = std::move(spare().back());
    spare().pop_back();
  }
  ~Reused() {
    if (is_kept_) spare().push_back(std::move(value_));
  }
  Reused(const Reused&) = delete;
  Reused& operator=(const Reused&) = delete;

  T& operator*() { return value_; }
  T* operator->() { return &value_; }

 private:
  static std::vector<T>& spare() {
    static thread_local std::vector<T> values;
    return values;
  }

  T value_;
  bool is_kept_;
};

}  // namespace covary
