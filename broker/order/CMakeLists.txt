target_sources(ecos_broker PRIVATE critical_path.cpp)
