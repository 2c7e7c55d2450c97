ecos_library(
  SOURCES cpu_set.cpp duration.cpp parse.cpp statistics.cpp text.cpp time.cpp topology.cpp
  LINKS fmt::fmt nlohmann_json::nlohmann_json tl::expected)
target_include_directories(ecos_base SYSTEM PRIVATE ${DATE_INCLUDE_DIR})
target_compile_definitions(ecos_base PRIVATE ECOS_VERSION="${PROJECT_VERSION}")

# A prefix of Spack's or conda's may hold GNU's iconv.h, which hides the C library's and wants its own library.
find_library(ICONV_LIBRARY iconv)
if(ICONV_LIBRARY)
  target_link_libraries(ecos_base PUBLIC ${ICONV_LIBRARY})
endif()
