// Compiled at the baseline, and free of templates that the linker could take from another level.
#include "base/cpu.hpp"

#if defined(__x86_64__) || defined(_M_X64)

#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif

namespace covary {
namespace {

struct Registers {
  unsigned eax, ebx, ecx, edx;
};

Registers cpuid(unsigned leaf) {
#ifdef _MSC_VER
  int out[4];
  __cpuidex(out, static_cast<int>(leaf), 0);
  return {unsigned(out[0]), unsigned(out[1]), unsigned(out[2]), unsigned(out[3])};
#else
  Registers out;
  __cpuid_count(leaf, 0, out.eax, out.ebx, out.ecx, out.edx);
  return out;
#endif
}

unsigned saved_register_sets() {
#ifdef _MSC_VER
  return static_cast<unsigned>(_xgetbv(0));
#else
  unsigned low, high;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

template <int... Bits>
bool has(unsigned word) {
  return ((word >> Bits & 1) && ...);
}

}  // namespace

int host_cpu_level() {
  if (cpuid(0).eax < 7) return 1;
  const unsigned extended = cpuid(7).ebx;
  // SSE3, SSSE3, FMA, CMPXCHG16B, SSE4.1, SSE4.2, MOVBE, POPCNT, OSXSAVE, AVX, F16C
  const bool v3 = has<0, 9, 12, 13, 19, 20, 22, 23, 27, 28, 29>(cpuid(1).ecx) &&
                  has<3, 5, 8>(extended) &&            // BMI1, AVX2, BMI2
                  has<0, 5>(cpuid(0x80000001).ecx) &&  // LAHF, LZCNT
                  has<1, 2>(saved_register_sets());    // XMM, YMM
  if (!v3) return 1;
  const bool v4 = has<16, 17, 28, 30, 31>(extended) &&  // AVX-512 F, DQ, CD, BW, VL
                  has<5, 6, 7>(saved_register_sets());  // Masks, ZMM
  return v4 ? 4 : 3;
}

}  // namespace covary

#else

int covary::host_cpu_level() {
  return 1;
}

#endif
