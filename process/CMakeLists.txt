ecos_library(SOURCES process.cpp USES base files)
