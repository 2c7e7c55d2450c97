ecos_library(
  SOURCES judge.cpp knowledge.cpp output.cpp rank.cpp recorded.cpp site_request.cpp
  USES broker/jobs broker/sites broker/history broker/wait)
