target_sources(ecos_broker PRIVATE
  application.cpp benchmarks.cpp expression.cpp multiscale.cpp output.cpp plan.cpp planner.cpp scaling.cpp)
target_sources(ecos-broker PRIVATE ../cli/plan.cpp)
