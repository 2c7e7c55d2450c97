ecos_library(USES base files process output sqlite protocol config broker-criteria)
add_executable(ecos-broker cli/main.cpp)
target_link_libraries(ecos-broker PRIVATE ecos_broker CLI11::CLI11)

foreach(part jobs sites history wait ranking order submit plan)
  add_subdirectory(${part})
endforeach()
