ecos_library(SOURCES files.cpp time_zone.cpp worker.cpp USES base LINKS Threads::Threads)
