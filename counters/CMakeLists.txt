ecos_library(
  SOURCES counters.cpp cpu_identity.cpp events.cpp likwid_source.cpp node_topology.cpp perf_source.cpp
          energy/accumulator.cpp energy/discovery.cpp energy/meters.cpp
  USES base
  LINKS PkgConfig::hwloc Threads::Threads)

if(ECOS_WITH_LIKWID)
  add_subdirectory(likwid)
endif()
