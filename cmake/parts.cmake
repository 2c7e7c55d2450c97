# The optional parts. Each has a switch: AUTO leaves it out if something is missing, ON insists, and OFF leaves it out.

# ecos_part(SWITCH "what it is" "what it needs" TARGET...) leaves SWITCH true only if the part is to be built.
function(ecos_part switch what needs)
  set(${switch} AUTO CACHE STRING "Build ${what}: AUTO, ON or OFF")
  string(TOUPPER "${${switch}}" wanted)
  set(complete ON)
  foreach(target ${ARGN})
    if(NOT TARGET ${target})
      set(complete OFF)
    endif()
  endforeach()
  if(complete OR NOT wanted)
    return()
  endif()
  if(NOT wanted STREQUAL AUTO)
    message(FATAL_ERROR "Cannot build ${what}: it needs ${needs}. Install that, or pass -D${switch}=OFF.")
  endif()
  message(STATUS "Leaving out ${what}: it needs ${needs}")
  set(${switch} OFF PARENT_SCOPE)
endfunction()

ecos_find_c_library(likwid likwid.h)
ecos_part(ECOS_WITH_LIKWID "counting through LIKWID (ecosd can use perf without it)" "LIKWID" found::likwid)

ecos_find_c_library(slurm slurm/spank.h)
ecos_part(ECOS_WITH_SLURM "the Slurm plugin"
          "Slurm's headers and library (for one in /opt, pass -DCMAKE_PREFIX_PATH=/opt/slurm)" found::slurm)

pkg_check_modules(fuse QUIET IMPORTED_TARGET fuse3)
include(CheckSymbolExists)
check_symbol_exists(SECCOMP_IOCTL_NOTIF_ADDFD linux/seccomp.h ECOS_HAS_SECCOMP_ADDFD)
if(ECOS_HAS_SECCOMP_ADDFD)
  add_library(found::seccomp-addfd INTERFACE IMPORTED)
endif()
ecos_part(ECOS_WITH_FUSE "the emulated node of ecos-sim" "libfuse3 and the headers of Linux 5.9 or later"
          PkgConfig::fuse found::seccomp-addfd)

pkg_check_modules(nlopt QUIET IMPORTED_TARGET nlopt)
ecos_part(ECOS_WITH_NLOPT "ecos-sim fit" "NLopt" PkgConfig::nlopt)

pkg_check_modules(curl QUIET IMPORTED_TARGET libcurl>=7.61)
pkg_check_modules(muparser QUIET IMPORTED_TARGET muparser>=2.2.6)
find_package(pugixml QUIET)
find_package(ZLIB QUIET)
ecos_part(ECOS_WITH_BROKER "ecos-broker" "libcurl 7.61, muparser 2.2.6, pugixml 1.11 and zlib, or later ones"
          PkgConfig::curl PkgConfig::muparser pugixml::pugixml ZLIB::ZLIB)

if(ECOS_WITH_BROKER)
  ecos_find_c_library(xgboost xgboost/c_api.h)
  ecos_part(ECOS_WITH_XGBOOST "the broker's prediction of queue waits" "XGBoost 1.6 or later" found::xgboost)
endif()

find_package(MPI QUIET COMPONENTS C)
# FindMPI makes its target even if it finds nothing.
if(MPI_C_FOUND)
  add_library(found::mpi INTERFACE IMPORTED)
endif()
ecos_part(ECOS_WITH_MPI "the all-to-all kernel of ecos-bench" "MPI" found::mpi)

find_package(benchmark QUIET)
ecos_part(ECOS_BENCHMARKS "the microbenchmarks" "Google Benchmark" benchmark::benchmark_main)

find_package(GTest QUIET)
find_package(rapidcheck QUIET)
ecos_find_c_library(pfm perfmon/pfmlib.h)
ecos_part(ECOS_TESTS "the tests" "GoogleTest with GoogleMock, RapidCheck and libpfm4"
          GTest::gmock_main rapidcheck found::pfm)
