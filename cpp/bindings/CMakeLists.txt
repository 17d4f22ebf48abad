# The bindings are compiled once, at the baseline, and linked into one module for each CPU level.
file(GLOB binding_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER binding_sources EXCLUDE REGEX "cpu_probe.cpp$")
add_library(covary_bindings OBJECT ${binding_sources})
covary_configure(covary_bindings)
target_include_directories(covary_bindings PRIVATE ../src)
target_link_libraries(covary_bindings PRIVATE pybind11::module)
# Most of a file's time goes to pybind11's own code, which a batch of files compiles once.
set_target_properties(covary_bindings PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)

foreach(level IN LISTS covary_levels)
  covary_add_core(covary_${level} ${level} STATIC)
  python_add_library(module_${level} MODULE WITH_SOABI $<TARGET_OBJECTS:covary_bindings>)
  target_link_libraries(module_${level} PRIVATE covary_${level})
  set_target_properties(module_${level} PROPERTIES OUTPUT_NAME _covary_core
    LIBRARY_OUTPUT_DIRECTORY ${level} ARCHIVE_OUTPUT_DIRECTORY ${level})
  install(TARGETS module_${level} DESTINATION covary/_native/${level})
endforeach()

python_add_library(_cpu MODULE WITH_SOABI cpu_probe.cpp ../src/base/cpu.cpp)
covary_configure(_cpu)
target_include_directories(_cpu PRIVATE ../src)
list(JOIN covary_levels " " level_names)
target_compile_definitions(_cpu PRIVATE COVARY_BUILT_LEVELS="${level_names}")
install(TARGETS _cpu DESTINATION covary/_native)
