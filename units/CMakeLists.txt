set(ECOS_UNIT_DIR lib/systemd/system CACHE STRING "Where the systemd unit goes")
ecos_install_with_paths(ecosd.service.in ${ECOS_UNIT_DIR} daemon)
install(FILES ecosd.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/ecos COMPONENT daemon)
install(FILES zz-paths.conf DESTINATION ${ECOS_UNIT_DIR}/ecosd.service.d COMPONENT daemon)
