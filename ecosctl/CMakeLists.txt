ecos_library(
  SOURCES control.cpp health.cpp job.cpp replay.cpp status.cpp check/assessment.cpp check/check.cpp check/survey.cpp
          plugin/rebuild.cpp plugin/state.cpp try/experiment.cpp try/proofs.cpp try/running_kernel.cpp try/try.cpp
  USES base files process output governor counters clocks protocol config reports)

file(GLOB site_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/plugin-slurm/site/*)
ecos_embed(ecos_ecosctl site_sources ${site_sources})
file(RELATIVE_PATH to_plugin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/ecos)
target_compile_definitions(ecos_ecosctl PRIVATE ECOS_PLUGIN_FROM_PROGRAMS="${to_plugin}")

add_executable(ecosctl main.cpp)
target_link_libraries(ecosctl PRIVATE ecos_ecosctl CLI11::CLI11)

# Its loops must compile to the instructions that `check --try` expects, whatever the build's flags.
add_executable(ecos-kernel try/kernel/main.cpp)
target_compile_options(ecos-kernel PRIVATE -O2 -fno-fast-math)
target_link_libraries(ecos-kernel PRIVATE ecos_process CLI11::CLI11 Threads::Threads)
add_dependencies(ecosctl ecos-kernel)
