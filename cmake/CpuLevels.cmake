# Turns COVARY_CPU_LEVELS into the list covary_levels, and gives each level's flags.

set(covary_level_number_baseline 1)
set(covary_level_number_v3 3)
set(covary_level_number_v4 4)
if(MSVC)
  set(covary_level_flags_v3 /arch:AVX2)
  set(covary_level_flags_v4 /arch:AVX512)
else()
  set(covary_level_flags_v3 -march=x86-64-v3)
  set(covary_level_flags_v4 -march=x86-64-v4 -mprefer-vector-width=512)
endif()

function(covary_host_level result)
  file(WRITE "${PROJECT_BINARY_DIR}/host_level.cpp"
       "#include \"base/cpu.cpp\"\nint main() { return covary::host_cpu_level(); }\n")
  try_run(covary_host_number compiled "${PROJECT_BINARY_DIR}" "${PROJECT_BINARY_DIR}/host_level.cpp"
          CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR}/cpp/src" CXX_STANDARD 20)
  if(covary_host_number MATCHES "^[34]$")
    set(${result} v${covary_host_number} PARENT_SCOPE)
  else()
    set(${result} baseline PARENT_SCOPE)
  endif()
endfunction()

include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #if !defined(__x86_64__) && !defined(_M_X64)
  #error not x86-64
  #endif
  int main() {}]] COVARY_TARGET_IS_X86_64)

if(NOT COVARY_TARGET_IS_X86_64)
  set(covary_levels baseline)
elseif(COVARY_CPU_LEVELS STREQUAL "all")
  set(covary_levels baseline v3 v4)
elseif(COVARY_CPU_LEVELS STREQUAL "auto" AND NOT SKBUILD)
  set(covary_levels v3)
elseif(COVARY_CPU_LEVELS MATCHES "^(auto|host)$")
  covary_host_level(covary_levels)
  if(COVARY_CPU_LEVELS STREQUAL "auto" AND covary_levels STREQUAL "v4")
    set(covary_levels v3 v4)
  endif()
else()
  string(REPLACE "," ";" covary_levels "${COVARY_CPU_LEVELS}")
endif()

foreach(level IN LISTS covary_levels)
  if(NOT DEFINED covary_level_number_${level})
    message(FATAL_ERROR "Unknown CPU level '${level}'; the levels are baseline, v3 and v4")
  endif()
endforeach()
message(STATUS "covary: CPU levels ${covary_levels}, Eigen ${Eigen3_VERSION}")
