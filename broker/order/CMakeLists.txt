ecos_library(
  SOURCES critical_path.cpp
  USES base)
