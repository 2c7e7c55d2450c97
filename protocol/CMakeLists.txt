ecos_library(SOURCES messages.cpp status.cpp trace.cpp USES base)
