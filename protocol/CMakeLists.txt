ecos_library(
  SOURCES messages.cpp orders.cpp progress.cpp status.cpp trace.cpp
          jobs/job_id.cpp jobs/job_messages.cpp jobs/job_options.cpp jobs/job_record.cpp jobs/job_summary.cpp
          jobs/record_folders.cpp jobs/record_sum.cpp
  USES base files process)
