ecos_library(SOURCES csv.cpp plot.cpp table.cpp USES base LINKS found::csv)
