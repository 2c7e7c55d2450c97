add_library(spank_ecos MODULE client.cpp daemon_link.cpp node.cpp options.cpp spank.cpp summary.cpp)
set_target_properties(spank_ecos PROPERTIES PREFIX "" LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(spank_ecos SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
target_link_libraries(spank_ecos PRIVATE ecos_protocol Threads::Threads)
# A thread that hangs in the shared file system may outlive Slurm's dlclose, so the code must stay mapped.
target_link_options(spank_ecos PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
