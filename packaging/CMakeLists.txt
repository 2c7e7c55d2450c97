# Man pages are made from each command's --help, so they cannot drift from it.
function(ecos_manual target section component)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${target}.${section})
  set(text ${CMAKE_CURRENT_SOURCE_DIR}/man/${target}.roff)
  add_custom_command(OUTPUT ${page} DEPENDS ${target} make-manual ${text} VERBATIM
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-manual $<TARGET_FILE:${target}> ${section} ${text} ${page})
  add_custom_target(${target}-manual ALL DEPENDS ${page})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section} COMPONENT ${component})
  install(FILES completion.bash RENAME ${target} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          COMPONENT ${component})
endfunction()

install(TARGETS ecosd DESTINATION ${CMAKE_INSTALL_SBINDIR} COMPONENT daemon)
install(TARGETS ecosctl COMPONENT daemon)
install(TARGETS ecos-metrics ecos-kernel DESTINATION libexec/ecos COMPONENT daemon)
install(FILES ../README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT daemon)
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT daemon)
ecos_manual(ecosd 8 daemon)
ecos_manual(ecosctl 1 daemon)
if(TARGET ecos-likwid)
  install(TARGETS ecos-likwid DESTINATION libexec/ecos COMPONENT daemon)
endif()

if(TARGET spank_ecos)
  install(TARGETS spank_ecos DESTINATION ${CMAKE_INSTALL_LIBDIR}/ecos COMPONENT slurm)
  install(FILES man/spank_ecos.7 DESTINATION ${CMAKE_INSTALL_MANDIR}/man7 COMPONENT slurm)
  ecos_install_with_paths(plugstack.conf.in ${CMAKE_INSTALL_DATADIR}/ecos slurm)
endif()

install(TARGETS ecos-sim ecos-bench COMPONENT tools)
ecos_manual(ecos-sim 1 tools)
ecos_manual(ecos-bench 1 tools)
if(TARGET ecos-bench-mpi)
  install(TARGETS ecos-bench-mpi DESTINATION libexec/ecos COMPONENT tools)
endif()

if(TARGET ecos-broker)
  install(TARGETS ecos-broker COMPONENT broker)
  install(DIRECTORY ../broker/examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/ecos/examples/broker USE_SOURCE_PERMISSIONS
          COMPONENT broker)
  ecos_manual(ecos-broker 1 broker)
endif()
