find_package(doctest REQUIRED)
add_library(doctest_main OBJECT main.cpp)
target_link_libraries(doctest_main PUBLIC doctest::doctest)

# The kernels, through the internal headers.
add_executable(test_internal test_base.cpp test_numeric.cpp test_eigen.cpp)
covary_configure_internal(test_internal ${covary_levels})

# The public headers, as a host sees them: with its own Eigen, at the baseline, and unoptimised.
add_executable(test_public test_public.cpp test_serving.cpp test_chunks.cpp)
covary_configure(test_public)
target_link_libraries(test_public PRIVATE Eigen3::Eigen)
if(NOT MSVC)
  target_compile_options(test_public PRIVATE -O0 -UNDEBUG)
endif()

foreach(test test_internal test_public)
  target_link_libraries(${test} PRIVATE covary doctest_main Threads::Threads)
  add_test(NAME ${test} COMMAND ${test})
endforeach()

add_executable(exchange exchange.cpp)
covary_configure(exchange)
target_link_libraries(exchange PRIVATE covary)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  find_package(ZLIB REQUIRED)
  add_executable(fuzz_load fuzz_load.cpp)
  covary_configure(fuzz_load)
  target_link_libraries(fuzz_load PRIVATE covary ZLIB::ZLIB)
  target_link_options(fuzz_load PRIVATE -fsanitize=fuzzer)
endif()
