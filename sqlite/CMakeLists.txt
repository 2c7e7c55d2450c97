ecos_library(USES base LINKS found::SQLiteCpp)
