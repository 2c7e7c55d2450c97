ecos_library(
  SOURCES job_messages.cpp job_options.cpp job_record.cpp job_summary.cpp messages.cpp orders.cpp progress.cpp
          record_sum.cpp status.cpp trace.cpp
  USES base files process)
target_include_directories(ecos_protocol SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
