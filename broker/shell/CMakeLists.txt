ecos_library(
  SOURCES shell.cpp staging.cpp
  USES base files process)
