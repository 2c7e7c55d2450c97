ecos_library(
  SOURCES daemon.cpp log.cpp node.cpp order_book.cpp recorder.cpp standing_orders.cpp status.cpp
          service/control_socket.cpp service/requests.cpp service/service.cpp service/ticker.cpp
          jobs/disclosure.cpp jobs/jobs.cpp jobs/ledger.cpp jobs/queries.cpp jobs/ranks.cpp jobs/record_files.cpp
          jobs/saved_jobs.cpp jobs/store.cpp jobs/usage.cpp jobs/views.cpp jobs/wishes.cpp
          metrics/catalogue.cpp metrics/exporter.cpp metrics/health.cpp metrics/tally.cpp
  USES base files process governor counters clocks protocol config
  LINKS ${PROMETHEUS_CORE_LIBRARY} PkgConfig::systemd)

add_executable(ecosd main.cpp)
target_link_libraries(ecosd PRIVATE ecos_ecosd CLI11::CLI11)

add_executable(ecos-metrics metrics/server/main.cpp)
target_link_libraries(ecos-metrics PRIVATE ecos_process CLI11::CLI11 PkgConfig::microhttpd ${PROMETHEUS_CORE_LIBRARY})
add_dependencies(ecosd ecos-metrics)
