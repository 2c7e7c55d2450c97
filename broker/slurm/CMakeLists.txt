ecos_library(
  SOURCES queueing.cpp sacct/dump.cpp sacct/json.cpp sacct/row.cpp sacct/table.cpp sbatch/foreign.cpp
          sbatch/options.cpp sbatch/request.cpp sbatch/script.cpp sbatch/test_only.cpp scontrol.cpp survey.cpp
          values.cpp
          running/control.cpp running/job.cpp running/steps.cpp running/test_job.cpp
  USES base files output protocol broker/shell
  LINKS ZLIB::ZLIB)
