find_package(SQLite3 REQUIRED GLOBAL)
target_sources(ecos_broker PRIVATE history.cpp import.cpp sacct.cpp sacct_json.cpp sqlite.cpp)
target_link_libraries(ecos_broker PUBLIC SQLite::SQLite3)
target_sources(ecos-broker PRIVATE ../cli/import.cpp)
