ecos_library(
  SOURCES baseline.cpp clocks.cpp core_clock.cpp cpufreq.cpp journal.cpp knob.cpp limit.cpp restore.cpp troubles.cpp
          uncore.cpp
  USES base files
  LINKS found::cpupower)
