#pragma once

#include "covary/matrix.hpp"

namespace covary {

/// The CPUs that affinity and the container's quota allow.
Index allowed_cpus();

/// Whether the machine, the container and the process's own limit allow so much.
bool fits_in_memory(double bytes);

namespace detail {

/// Asks for huge pages: faulting in a large matrix page by page can take as long as computing it.
void expect_to_fill(void* cells, std::size_t bytes);

}  // namespace detail
}  // namespace covary
