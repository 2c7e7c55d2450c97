ecos_library(
  SOURCES application.cpp benchmarks.cpp expression.cpp multiscale.cpp output.cpp piloted.cpp plan.cpp planner.cpp
          scaling.cpp
  USES broker/submit broker/pilot
  LINKS PkgConfig::muparser)
