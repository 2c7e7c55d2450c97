ecos_library(
  SOURCES check.cpp control.cpp job.cpp preflight.cpp replay.cpp report.cpp status.cpp
  USES base governor counters clocks protocol config)

add_executable(ecosctl main.cpp)
target_link_libraries(ecosctl PRIVATE ecos_ecosctl CLI11::CLI11)
