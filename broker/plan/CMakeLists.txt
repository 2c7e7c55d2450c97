ecos_library(
  SOURCES application.cpp benchmarks.cpp expression.cpp multiscale.cpp output.cpp plan.cpp planner.cpp scaling.cpp
  USES broker/submit
  LINKS PkgConfig::muparser)
