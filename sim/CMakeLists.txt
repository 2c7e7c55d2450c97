ecos_library(
  SOURCES demo.cpp in_process.cpp
          model/closed_loop.cpp model/machine.cpp model/node_model.cpp model/physics.cpp model/shipped.cpp model/workload.cpp
          model/lockstep.cpp model/rate_trace.cpp
          node/work_client.cpp node/modelled_kernel.cpp
          score/baselines.cpp score/peers.cpp score/curves.cpp score/rank_runs.cpp score/replay.cpp
          score/replayed_nodes.cpp score/report.cpp score/scorecard.cpp score/survey_score.cpp score/uncore.cpp
          score/suites/applications.cpp score/suites/hazards.cpp score/suites/polling.cpp score/suites/steady.cpp
          score/suites/unsteady.cpp model/modelled_node.cpp
  USES base files process output governor config
  LINKS Threads::Threads)

if(ECOS_WITH_NLOPT)
  target_sources(ecos_sim PRIVATE score/fit.cpp)
  target_link_libraries(ecos_sim PUBLIC PkgConfig::nlopt)
else()
  target_sources(ecos_sim PRIVATE score/without_nlopt.cpp)
endif()

if(ECOS_WITH_FUSE)
  target_sources(ecos_sim PRIVATE
    node/control_files.cpp node/cpufreq_files.cpp node/emulated_node.cpp node/energy_files.cpp node/file_tree.cpp
    node/fuse_server.cpp node/gpu_files.cpp node/kernel_files.cpp node/msr_files.cpp node/perf_calls.cpp node/perf_files.cpp
    node/perf_scheduler.cpp node/sandbox.cpp node/topology_files.cpp node/uncore_files.cpp)
  target_link_libraries(ecos_sim PUBLIC PkgConfig::fuse)
  # It lies among the programs, where ecos-sim finds its companions.
  add_library(ecos-sim-nvml MODULE node/nvml.cpp)
  set_target_properties(ecos-sim-nvml PROPERTIES PREFIX "" SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(ecos_sim ecos-sim-nvml)
else()
  target_sources(ecos_sim PRIVATE node/without_fuse.cpp)
endif()

file(GLOB machines CONFIGURE_DEPENDS machines/*.yaml)
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.yaml)
ecos_embed(ecos_sim machines ${machines})
ecos_embed(ecos_sim workloads ${workloads})
ecos_embed(ecos_sim demo_node ${CMAKE_CURRENT_SOURCE_DIR}/demo-node.yaml)

add_executable(ecos-sim main.cpp)
target_link_libraries(ecos-sim PRIVATE ecos_sim CLI11::CLI11)
