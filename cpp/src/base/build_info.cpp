// What differs between the CPU levels' copies of the library. Compiled at the baseline.
#include "base/cpu.hpp"
#include "covary/error.hpp"
#include "covary/runtime.hpp"

namespace covary {

BuildInfo build_info() {
  return {COVARY_VERSION, COVARY_LEVEL_NAME, COVARY_COMPILER, COVARY_EIGEN_VERSION};
}

void require_supported_cpu() {
  static const bool supported = host_cpu_level() >= COVARY_LEVEL_NUMBER;
  if (!supported) {
    throw Error(ErrorKind::cpu,
                "this build of covary needs an x86-64-" COVARY_LEVEL_NAME
                " CPU, which this is not; rebuild it with -DCOVARY_CPU_LEVELS=baseline");
  }
}

}  // namespace covary
