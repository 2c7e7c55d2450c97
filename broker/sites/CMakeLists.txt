target_sources(ecos_broker PRIVATE
  availability.cpp busy_power.cpp node_types.cpp remote.cpp resources.cpp scontrol.cpp sites.cpp sites_file.cpp survey.cpp)
target_link_libraries(ecos_broker PUBLIC PkgConfig::curl Threads::Threads)
target_sources(ecos-broker PRIVATE ../cli/resources.cpp)
