ecos_library(SOURCES files.cpp scratch_folder.cpp time_zone.cpp worker.cpp USES base LINKS Threads::Threads)
