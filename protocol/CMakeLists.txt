ecos_library(SOURCES messages.cpp status.cpp USES base)
