cmake_minimum_required(VERSION 3.21)
project(embed_covary LANGUAGES CXX)

find_package(covary REQUIRED)
add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE covary::covary)
