ecos_library(SOURCES sqlite.cpp USES base LINKS PkgConfig::sqlite)
