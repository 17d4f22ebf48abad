find_package(Threads REQUIRED)

# The system's or conda's Eigen comes first, then the cmeel-eigen package of a Python build.
# No version is asked for, because Eigen's own check accepts only one major version.
if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 3 CONFIG REQUIRED)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import sys; print(*sys.path, sep=';', end='')"
    OUTPUT_VARIABLE cmeel_prefixes COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "/" cmeel_prefixes "${cmeel_prefixes}")
  list(TRANSFORM cmeel_prefixes APPEND "/cmeel.prefix")
endif()
find_package(Eigen3 CONFIG QUIET)
if(NOT Eigen3_FOUND OR Eigen3_VERSION VERSION_LESS 3.4)
  unset(Eigen3_DIR CACHE)
  find_package(Eigen3 3.4 CONFIG QUIET PATHS ${cmeel_prefixes} NO_DEFAULT_PATH)
endif()
if(NOT Eigen3_FOUND)
  message(FATAL_ERROR "covary needs Eigen 3.4 or later: install it (Debian: libeigen3-dev), "
                      "or name its prefix in CMAKE_PREFIX_PATH")
endif()
