# ecos_library(SOURCES ... [USES ...] [LINKS ...]) makes the current folder's target: ecos_base for base/, and
# ecos_broker_slurm for broker/slurm/.
#
# Headers are included as "ecos/<folder>/x.hpp" through a link in the build tree that only this target exports, so
# including a folder that is not named under USES fails to compile. USES takes only folders that have been added
# before, so there can be no circle.
function(ecos_library)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;LINKS" ${ARGN})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE / _ name ${folder})
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  get_filename_component(parent ${include_root}/ecos/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/ecos/${folder} SYMBOLIC)

  list(TRANSFORM ARG_USES REPLACE / _)
  list(TRANSFORM ARG_USES PREPEND ecos_)
  foreach(used ${ARG_USES})
    if(NOT TARGET ${used})
      message(FATAL_ERROR "${folder}/ cannot use ${used}, which is not below it in the dependency table.")
    endif()
  endforeach()
  if(ARG_SOURCES)
    add_library(ecos_${name} STATIC ${ARG_SOURCES})
    set(scope PUBLIC)
  else()
    add_library(ecos_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(ecos_${name} ${scope} $<BUILD_INTERFACE:${include_root}>)
  target_link_libraries(ecos_${name} ${scope} ${ARG_USES} ${ARG_LINKS})
endfunction()

# ecos_embed(TARGET NAME FILE...) compiles text files into a target. "NAME.inc" lists them as {"stem", "text"},
function(ecos_embed target name)
  set(entries "")
  foreach(file ${ARGN})
    get_filename_component(stem ${file} NAME_WE)
    file(READ ${file} text)
    string(APPEND entries "{\"${stem}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.inc CONTENT "${entries}")
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
