ecos_library(SOURCES files.cpp worker.cpp USES base LINKS Threads::Threads)
