#pragma once

#include <cstddef>

#include "covary/matrix.hpp"

namespace covary {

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

}  // namespace covary
