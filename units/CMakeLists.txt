# Not configure_file: the unit's own @ signs must stay.
file(READ ecosd.service.in unit)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ecosd.service.in)
foreach(folder SBINDIR BINDIR DOCDIR)
  string(REPLACE "@CMAKE_INSTALL_FULL_${folder}@" "${CMAKE_INSTALL_FULL_${folder}}" unit "${unit}")
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/ecosd.service "${unit}")

install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ecosd.service DESTINATION lib/systemd/system COMPONENT daemon)
install(FILES ecosd.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/ecos COMPONENT daemon)
