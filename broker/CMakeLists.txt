# A folder may use only those before it. docs/contributors/architecture.md has the table.
add_library(ecos_broker INTERFACE)
foreach(part order shell slurm jobs sites history wait ranking submit running health pilot plan)
  add_subdirectory(${part})
  target_link_libraries(ecos_broker INTERFACE ecos_broker_${part})
endforeach()
add_subdirectory(cli)
