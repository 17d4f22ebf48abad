#pragma once

#include "covary/matrix.hpp"

namespace covary {

/// The CPUs that affinity and the container's quota allow.
Index allowed_cpus();

/// The bytes of memory that the machine, the container and the process's own limit allow.
double allowed_memory();

}  // namespace covary
