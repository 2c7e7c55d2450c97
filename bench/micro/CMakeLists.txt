add_executable(bench-governor governor.cpp)
target_link_libraries(bench-governor PRIVATE ecos_governor benchmark::benchmark_main)

add_executable(bench-tick tick.cpp)
target_link_libraries(bench-tick PRIVATE ecos_ecosd benchmark::benchmark_main)

if(ECOS_WITH_BROKER)
  add_executable(bench-broker ranking.cpp)
  target_link_libraries(bench-broker PRIVATE ecos_broker benchmark::benchmark_main)
  add_executable(bench-pilot pilot.cpp)
  target_link_libraries(bench-pilot PRIVATE ecos_broker benchmark::benchmark_main)
  add_executable(bench-order critical_path.cpp)
  target_link_libraries(bench-order PRIVATE ecos_broker benchmark::benchmark_main)
endif()

if(ECOS_WITH_LIKWID)
  add_executable(bench-likwid-loop likwid_loop.cpp)
  target_link_libraries(bench-likwid-loop PRIVATE found::likwid)
endif()
