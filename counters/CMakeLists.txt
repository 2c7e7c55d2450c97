ecos_library(
  SOURCES choice.cpp counters.cpp cpu_identity.cpp events.cpp idle_time.cpp keeper.cpp node_topology.cpp
          likwid/likwid_source.cpp perf/perf_source.cpp
          energy/accumulator.cpp energy/discovery.cpp energy/meters.cpp gpus/card.cpp gpus/gpus.cpp gpus/nvidia.cpp
  USES base files process
  LINKS PkgConfig::hwloc Threads::Threads ${CMAKE_DL_LIBS})

if(ECOS_WITH_LIKWID)
  add_subdirectory(likwid)
endif()
