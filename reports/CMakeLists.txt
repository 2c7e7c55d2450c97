ecos_library(
  SOURCES explain.cpp report.cpp
          records/index.cpp records/packed_record.cpp records/source_files.cpp records/sources.cpp records/whole_job.cpp
          sums/rate.cpp sums/rate_file.cpp sums/rows.cpp
          views/columns_chart.cpp views/data.cpp views/details.cpp views/html.cpp views/notes.cpp views/text.cpp
          proof/comparison.cpp proof/proof.cpp
          slurm/installation.cpp slurm/slurm_database.cpp slurm/to_slurm.cpp
  USES base files process output sqlite protocol config)
ecos_embed(ecos_reports report_style ${CMAKE_CURRENT_SOURCE_DIR}/views/report.css)
