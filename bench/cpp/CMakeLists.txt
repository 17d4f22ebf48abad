cmake_minimum_required(VERSION 3.21)
project(covary_bench LANGUAGES CXX)

find_package(covary REQUIRED)
add_executable(time_calls time_calls.cpp)
target_link_libraries(time_calls PRIVATE covary::covary)
