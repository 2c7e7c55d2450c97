cmake_minimum_required(VERSION 3.25)
project(ecos VERSION 0.1.0 DESCRIPTION "Saves energy on HPC nodes inside a slowdown budget" LANGUAGES C CXX)

option(ECOS_WITH_LIKWID "Build ecos-likwid" ON)
option(ECOS_WITH_FUSE "Build the emulated node of ecos-sim" ON)
option(ECOS_TESTS "Build the tests" ON)
option(ECOS_BENCHMARKS "Build the Google Benchmark programs" ON)
option(ECOS_WERROR "Treat warnings as errors" OFF)
option(ECOS_SANITIZE "Build with ASan and UBSan" OFF)

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

foreach(folder base governor config counters clocks protocol ecosd ecosctl sim bench units)
  add_subdirectory(${folder})
endforeach()
include(cmake/install.cmake)

if(ECOS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
