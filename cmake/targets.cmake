# ecos_library(SOURCES ... [USES ...] [LINKS ...]) makes the current folder's target, ecos_<folder>.
#
# Headers are included as "ecos/<folder>/x.hpp" through a link in the build tree that only this target exports, so
# including a folder that is not named under USES fails to compile.
function(ecos_library)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;LINKS" ${ARGN})
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  set(include_root ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${include_root}/ecos)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/ecos/${folder} SYMBOLIC)

  add_library(ecos_${folder} STATIC ${ARG_SOURCES})
  target_include_directories(ecos_${folder} PUBLIC $<BUILD_INTERFACE:${include_root}>)
  list(TRANSFORM ARG_USES PREPEND ecos_)
  target_link_libraries(ecos_${folder} PUBLIC ${ARG_USES} ${ARG_LINKS})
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
