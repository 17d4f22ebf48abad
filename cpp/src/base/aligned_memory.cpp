#include <cstdint>
#include <new>

#include "covary/matrix.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace covary::detail {

// Aligns within a plain allocation, which is several times faster than an aligned one. The byte
// before the cells says how far in they start.
void* allocate_aligned(std::size_t bytes) {
  constexpr std::size_t line = 64;
  auto* block = static_cast<unsigned char*>(::operator new(bytes + line));
  const auto address = reinterpret_cast<std::uintptr_t>(block);
#ifdef __linux__
  // Faulting in a large matrix page by page can take as long as computing it.
  constexpr std::size_t huge_page = 2 << 20;
  if (const std::size_t lead = huge_page - address % huge_page; bytes >= lead + huge_page) {
    madvise(block + lead, (bytes - lead) / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
  const auto offset = static_cast<unsigned char>(line - address % line);
  block[offset - 1] = offset;
  return block + offset;
}

void free_aligned(void* cells) noexcept {
  auto* start = static_cast<unsigned char*>(cells);
  ::operator delete(start - start[-1]);
}

}  // namespace covary::detail
