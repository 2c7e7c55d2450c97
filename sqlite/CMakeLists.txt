find_package(SQLite3 REQUIRED GLOBAL)
ecos_library(SOURCES sqlite.cpp USES base LINKS SQLite::SQLite3)
