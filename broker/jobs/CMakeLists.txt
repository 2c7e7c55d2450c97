ecos_library(
  SOURCES formats.cpp job.cpp qcg_plans.cpp qcg_script.cpp qcg_xml.cpp sbatch.cpp xml.cpp
  USES base files broker-criteria broker/slurm
  LINKS pugixml::pugixml)
