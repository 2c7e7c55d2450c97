# ecos_install_with_paths(TEMPLATE.in DESTINATION COMPONENT [PROGRAM]) installs a file in which @SBINDIR@, @BINDIR@,
# @LIBDIR@ and @DOCDIR@ become full paths. That happens while installing, so that `cmake --install --prefix` is honoured.
function(ecos_install_with_paths template destination component)
  get_filename_component(name ${template} NAME_WLE)
  set(code "file(READ \"${CMAKE_CURRENT_SOURCE_DIR}/${template}\" text)\n")
  foreach(folder SBINDIR BINDIR LIBDIR DOCDIR)
    string(APPEND code "
      get_filename_component(path \"${CMAKE_INSTALL_${folder}}\" ABSOLUTE BASE_DIR \"\${CMAKE_INSTALL_PREFIX}/\")
      string(REPLACE \"@${folder}@\" \"\${path}\" text \"\${text}\")")
  endforeach()
  install(CODE "${code}\nfile(WRITE \"${CMAKE_CURRENT_BINARY_DIR}/${name}\" \"\${text}\")" COMPONENT ${component})
  set(kind FILES)
  if(PROGRAM IN_LIST ARGN)
    set(kind PROGRAMS)
  endif()
  install(${kind} ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${destination} COMPONENT ${component})
endfunction()
