#pragma once

namespace covary {

/// The highest x86-64 level (1, 3 or 4) whose every feature the CPU and the operating system
/// support; 1 on other architectures.
int host_cpu_level();

}  // namespace covary
