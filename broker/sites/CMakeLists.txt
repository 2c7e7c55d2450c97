ecos_library(
  SOURCES availability.cpp busy_power.cpp node_types.cpp resources.cpp sites.cpp sites_file.cpp survey.cpp
  USES base config output broker-criteria broker/slurm
  LINKS PkgConfig::curl Threads::Threads)
