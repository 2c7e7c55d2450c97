ecos_library(SOURCES csv.cpp plot.cpp probe.cpp table.cpp USES base LINKS found::csv)
