# What the daemon, ecosctl and the plugin need. docs/operators/install.md lists the packages.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 8.1 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(DATE_INCLUDE_DIR date/date.h REQUIRED)
find_package(tl-expected REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3>=3.26)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp>=0.6.3)

# ecos_find_c_library(NAME HEADER) makes the target found::NAME, for a library without a description of its own.
function(ecos_find_c_library name header)
  string(TOUPPER ${name} upper)
  string(REPLACE - _ upper ${upper})
  find_path(${upper}_INCLUDE_DIR ${header})
  find_library(${upper}_LIBRARY ${name} HINTS ${${upper}_INCLUDE_DIR}/../lib ${${upper}_INCLUDE_DIR}/../lib64)
  if(${upper}_INCLUDE_DIR AND ${upper}_LIBRARY)
    add_library(found::${name} UNKNOWN IMPORTED)
    set_target_properties(found::${name} PROPERTIES
      IMPORTED_LOCATION ${${upper}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${upper}_INCLUDE_DIR})
  elseif(REQUIRED IN_LIST ARGN)
    message(FATAL_ERROR "lib${name} or its header ${header} was not found. Install its development package, or name "
                        "its prefix with -DCMAKE_PREFIX_PATH.")
  endif()
endfunction()

ecos_find_c_library(cpupower cpufreq.h REQUIRED)
ecos_find_c_library(csv csv.h REQUIRED)
# Its CMake package would find a second SQLite.
ecos_find_c_library(SQLiteCpp SQLiteCpp/Database.h REQUIRED)
target_link_libraries(found::SQLiteCpp INTERFACE PkgConfig::sqlite)
# Its CMake package also asks for the push client's curl, which ECOS does not use.
ecos_find_c_library(prometheus-cpp-core prometheus/metric_family.h REQUIRED)
