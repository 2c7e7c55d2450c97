ecos_library(SOURCES daemon_config.cpp salvage.cpp section.cpp yaml_tree.cpp USES base files governor
             LINKS PkgConfig::yaml)
