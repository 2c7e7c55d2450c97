target_sources(ecos_broker PRIVATE history.cpp import.cpp sacct.cpp sacct_json.cpp)
target_sources(ecos-broker PRIVATE ../cli/import.cpp)
