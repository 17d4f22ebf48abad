#include <cstdint>
#include <new>

#include "base/machine.hpp"
#include "covary/matrix.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace covary::detail {

void expect_to_fill([[maybe_unused]] void* cells, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  constexpr std::size_t huge_page = 2 << 20;
  const std::size_t lead = huge_page - reinterpret_cast<std::uintptr_t>(cells) % huge_page;
  if (bytes < lead + huge_page) return;
  madvise(static_cast<char*>(cells) + lead, (bytes - lead) / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

// Aligns within a plain allocation, which is several times faster than an aligned one. The byte
// before the cells says how far in they start.
void* allocate_aligned(std::size_t bytes) {
  constexpr std::size_t line = 64;
  auto* block = static_cast<unsigned char*>(::operator new(bytes + line));
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  expect_to_fill(block, bytes);
  const auto offset = static_cast<unsigned char>(line - address % line);
  block[offset - 1] = offset;
  return block + offset;
}

void free_aligned(void* cells) noexcept {
  auto* start = static_cast<unsigned char*>(cells);
  ::operator delete(start - start[-1]);
}

}  // namespace covary::detail
