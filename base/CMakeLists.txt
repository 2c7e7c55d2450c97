ecos_library(
  SOURCES cpu_set.cpp parse.cpp statistics.cpp text.cpp time.cpp topology.cpp
  LINKS fmt::fmt nlohmann_json::nlohmann_json tl::expected)
set_source_files_properties(text.cpp PROPERTIES COMPILE_DEFINITIONS ECOS_VERSION="${PROJECT_VERSION}")
