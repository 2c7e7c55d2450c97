ecos_library(
  SOURCES health.cpp
  USES broker/sites)
