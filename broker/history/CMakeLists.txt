ecos_library(
  SOURCES history.cpp import.cpp schema.cpp writer.cpp
  USES base files output protocol sqlite broker-criteria broker/slurm)
