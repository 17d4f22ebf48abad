cmake_minimum_required(VERSION 3.21)
project(embed_covary LANGUAGES C CXX)  # A C program is linked with the C++ run-time library too.

set(COVARY_SOURCE "" CACHE PATH "A copy of covary to build; by default the installed one is used")
if(COVARY_SOURCE)
  add_subdirectory(${COVARY_SOURCE} covary)
else()
  find_package(covary REQUIRED)
endif()

add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE covary::covary)
add_executable(score score.c)
target_link_libraries(score PRIVATE covary::covary)
add_executable(triage triage.cpp)
target_link_libraries(triage PRIVATE covary::covary)
