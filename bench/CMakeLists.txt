ecos_library(
  SOURCES compare.cpp kernels.cpp sweep.cpp trial.cpp
  USES base files process output governor counters clocks protocol config
  LINKS Threads::Threads)

add_executable(ecos-bench main.cpp)
target_link_libraries(ecos-bench PRIVATE ecos_bench CLI11::CLI11)

if(ECOS_WITH_MPI)
  add_executable(ecos-bench-mpi all_to_all.cpp)
  target_compile_definitions(ecos-bench-mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(ecos-bench-mpi PRIVATE ecos_process CLI11::CLI11 MPI::MPI_C)
endif()

if(ECOS_BENCHMARKS)
  add_subdirectory(micro)
endif()
