ecos_library(SOURCES daemon_config.cpp section.cpp yaml_tree.cpp USES base governor LINKS yaml-cpp)
