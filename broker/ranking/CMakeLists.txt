target_sources(ecos_broker PRIVATE knowledge.cpp output.cpp rank.cpp recorded.cpp)
target_sources(ecos-broker PRIVATE ../cli/rank.cpp)
