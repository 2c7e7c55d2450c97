ecos_library(
  SOURCES control.cpp job.cpp replay.cpp report.cpp status.cpp check/assessment.cpp check/check.cpp check/survey.cpp
  USES base files process output governor counters clocks protocol config)

add_executable(ecosctl main.cpp)
target_link_libraries(ecosctl PRIVATE ecos_ecosctl CLI11::CLI11)
