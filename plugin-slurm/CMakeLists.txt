add_library(spank_ecos MODULE
  client.cpp controller.cpp daemon_link.cpp node.cpp options.cpp resources.cpp spank.cpp summary.cpp)
set_target_properties(spank_ecos PROPERTIES PREFIX "" LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(spank_ecos SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
target_link_libraries(spank_ecos PRIVATE ecos_protocol Threads::Threads)
# A thread that hangs in the shared file system may outlive Slurm's dlclose, so the code must stay mapped.
target_link_options(spank_ecos PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)

# srun and slurmstepd load the plugin for every step, and loading libstdc++ takes eight times as long as the rest. So
# the plugin carries what it needs of it, and of libfmt, which would load libstdc++ too.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" ECOS_HAS_STATIC_RUNTIME)
if(ECOS_HAS_STATIC_RUNTIME AND NOT ECOS_SANITIZE)
  file(CONFIGURE OUTPUT own_fmt.cpp CONTENT [=[
#include <fmt/format.h>
[[gnu::used]] static std::string (*const emitted)(fmt::string_view, fmt::format_args) = &fmt::vformat;
]=])
  add_library(spank_fmt OBJECT ${CMAKE_CURRENT_BINARY_DIR}/own_fmt.cpp)
  set_target_properties(spank_fmt PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(spank_fmt PRIVATE fmt::fmt-header-only)
  target_sources(spank_ecos PRIVATE $<TARGET_OBJECTS:spank_fmt>)
  target_link_options(spank_ecos PRIVATE -static-libstdc++ -static-libgcc)
endif()

add_executable(ecos-admin-comment site/admin_comment.c)
target_link_libraries(ecos-admin-comment PRIVATE found::slurm)
# A Slurm in /opt is not among the system's libraries.
set_target_properties(ecos-admin-comment PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# `ecosctl rebuild-plugin` compiles this at the site. Here it only gets the build's warnings and the lint.
add_library(spank_loader OBJECT site/loader.c)
target_link_libraries(spank_loader PRIVATE found::slurm)
target_compile_definitions(spank_loader PRIVATE ECOS_PLUGIN="spank_ecos.so")
