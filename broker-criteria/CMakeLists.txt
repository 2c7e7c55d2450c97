ecos_library(SOURCES costs.cpp explain.cpp options.cpp rank.cpp search.cpp USES base)
add_library(ecos::criteria ALIAS ecos_broker-criteria)
target_compile_features(ecos_broker-criteria PUBLIC cxx_std_20)
target_include_directories(ecos_broker-criteria INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(ecos_broker-criteria PROPERTIES EXPORT_NAME criteria)
set_target_properties(ecos_base PROPERTIES EXPORT_NAME base)

# The installed headers need nothing but the standard library.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ecos)
install(TARGETS ecos_broker-criteria ecos_base EXPORT ecos COMPONENT library)
install(FILES estimates.hpp rank.hpp site.hpp task.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ecos/broker-criteria
        COMPONENT library)
install(FILES ../base/units.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ecos/base COMPONENT library)
install(EXPORT ecos NAMESPACE ecos:: FILE ecos-targets.cmake DESTINATION ${package_dir} COMPONENT library)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(ecos-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ecos-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/ecos-config-version.cmake DESTINATION ${package_dir}
        COMPONENT library)
install(DIRECTORY example/ DESTINATION ${CMAKE_INSTALL_DATADIR}/ecos/examples/library COMPONENT library)

if(ECOS_TESTS)
  add_executable(criteria-example example/main.cpp)
  target_link_libraries(criteria-example PRIVATE ecos::criteria)
endif()
