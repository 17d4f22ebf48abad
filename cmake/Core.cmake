# The core library, once for each CPU level. Levels are never linked together.

# Files in base/ and serve/entry/ use no SIMD, and are compiled at the baseline. So the CPU check and
# the reading of a model file run on any machine.
file(GLOB covary_base_sources CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/cpp/src/base/*.cpp" "${PROJECT_SOURCE_DIR}/cpp/src/serve/entry/*.cpp")
file(GLOB_RECURSE covary_level_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/cpp/src/*.cpp")
list(REMOVE_ITEM covary_level_sources ${covary_base_sources})
set(covary_identity_source "${PROJECT_SOURCE_DIR}/cpp/src/base/build_info.cpp")
list(REMOVE_ITEM covary_base_sources "${covary_identity_source}")

function(covary_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF)
  if(SKBUILD)
    set_target_properties(${target} PROPERTIES
      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  endif()
  if(MSVC)
    target_compile_options(${target} PRIVATE /bigobj /utf-8 /permissive-)
    target_compile_definitions(${target} PRIVATE NOMINMAX _CRT_SECURE_NO_WARNINGS)
  else()
    # Only the kernels fuse multiplies and adds, so scalar and vector code round alike.
    target_compile_options(${target} PRIVATE -Wall -Wextra -ffp-contract=off -fno-math-errno -Wno-psabi
      $<$<BOOL:${COVARY_WERROR}>:-Werror>)
  endif()
endfunction()

# For code that includes the headers in cpp/src.
function(covary_configure_internal target level)
  covary_configure(${target})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/cpp/src")
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  target_compile_options(${target} PRIVATE ${covary_level_flags_${level}})
  # Renaming the namespace keeps the linker from merging our Eigen with a host program's.
  target_compile_definitions(${target} PRIVATE
    Eigen=covary_eigen EIGEN_FAST_MATH=0 EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
  # Eigen 5's unrolled AVX-512 kernels can take minutes to compile, and no large product uses them.
  target_compile_definitions(${target} PRIVATE
    EIGEN_USE_AVX512_GEMM_KERNELS=0 EIGEN_USE_AVX512_TRSM_KERNELS=0)
  if(level STREQUAL "v4" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU"
     AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 warns of its own AVX-512 header (GCC bug 105593).
    target_compile_options(${target} PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
endfunction()

add_library(covary_base OBJECT ${covary_base_sources})
covary_configure(covary_base)
target_include_directories(covary_base PRIVATE "${PROJECT_SOURCE_DIR}/cpp/src")

# The C++ library and the Python package name these alike, so one build folder can serve both.
foreach(level IN LISTS covary_levels)
  add_library(covary_kernels_${level} OBJECT ${covary_level_sources})
  covary_configure_internal(covary_kernels_${level} ${level})
  # Parsing these is much of the time that a file takes.
  target_precompile_headers(covary_kernels_${level} PRIVATE <Eigen/Core> <algorithm> <bit>
    <functional> <memory> <mutex> <numeric> <optional> <span> <sstream> <string_view> <vector>)
endforeach()

function(covary_add_core target level)
  add_library(${target} ${ARGN} "${covary_identity_source}"
    $<TARGET_OBJECTS:covary_base> $<TARGET_OBJECTS:covary_kernels_${level}>)
  covary_configure(${target})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/cpp/src")
  target_link_libraries(${target} PRIVATE Threads::Threads)
  target_compile_definitions(${target} PRIVATE
    COVARY_VERSION="${PROJECT_VERSION}"
    COVARY_LEVEL_NAME="${level}"
    COVARY_LEVEL_NUMBER=${covary_level_number_${level}}
    COVARY_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
    COVARY_EIGEN_VERSION="${Eigen3_VERSION}")
  set_target_properties(${target} PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
endfunction()
