ecos_library(SOURCES governor.cpp reason.cpp threshold.cpp USES base)
