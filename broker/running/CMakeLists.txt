ecos_library(
  SOURCES advice.cpp advise.cpp checkpoint.cpp connect.cpp find.cpp move.cpp observed.cpp room.cpp
  USES broker/submit)
