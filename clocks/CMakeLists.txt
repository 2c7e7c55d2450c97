ecos_library(
  SOURCES baseline.cpp clocks.cpp cpufreq.cpp domains.cpp journal.cpp limit.cpp restore.cpp
  USES base
  LINKS ${CPUPOWER_LIBRARY})
