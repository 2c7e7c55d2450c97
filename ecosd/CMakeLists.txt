ecos_library(
  SOURCES daemon.cpp log.cpp node.cpp order_book.cpp recorder.cpp standing_orders.cpp status.cpp
          service/control_socket.cpp service/requests.cpp service/service.cpp service/ticker.cpp
          jobs/allocations.cpp jobs/job.cpp jobs/job_metrics.cpp jobs/jobs.cpp jobs/placement.cpp jobs/processes.cpp jobs/queries.cpp
          jobs/views.cpp jobs/wishes.cpp
          books/disclosure.cpp books/free_energy.cpp books/holders.cpp books/idle.cpp books/ledger.cpp books/ranks.cpp books/steps.cpp
          books/usage.cpp
          records/outbox.cpp records/record_files.cpp records/saved_jobs.cpp records/shared_folder.cpp records/store.cpp
          metrics/catalogue.cpp metrics/exporter.cpp metrics/health.cpp metrics/tally.cpp
  USES base files process governor counters clocks protocol config
  LINKS found::prometheus-cpp-core PkgConfig::systemd)

add_executable(ecosd main.cpp)
target_link_libraries(ecosd PRIVATE ecos_ecosd CLI11::CLI11)

add_executable(ecos-metrics metrics/server/main.cpp)
target_link_libraries(ecos-metrics PRIVATE ecos_process CLI11::CLI11 PkgConfig::microhttpd found::prometheus-cpp-core)
add_dependencies(ecosd ecos-metrics)
