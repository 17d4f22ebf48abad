#include "base/scratch.hpp"

#include <memory>
#include <vector>

namespace covary {
namespace {

struct Release {
  void operator()(void* bytes) const { detail::free_aligned(bytes); }
};

struct Buffer {
  std::unique_ptr<void, Release> bytes;
  std::size_t size = 0;
};

struct Stack {
  std::vector<Buffer> buffers;
  std::size_t depth = 0;
};

thread_local Stack thread_stack;

}  // namespace

void* push_scratch(std::size_t bytes) {
  Stack& stack = thread_stack;
  if (stack.depth == stack.buffers.size()) stack.buffers.emplace_back();
  Buffer& buffer = stack.buffers[stack.depth];
  if (buffer.size < bytes) {
    buffer.bytes.reset(detail::allocate_aligned(bytes));
    buffer.size = bytes;
  }
  ++stack.depth;
  return buffer.bytes.get();
}

void pop_scratch() {
  Stack& stack = thread_stack;
  Buffer& buffer = stack.buffers[--stack.depth];
  if (buffer.size > max_kept_bytes) buffer = {};
}

}  // namespace covary
