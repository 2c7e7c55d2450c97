ecos_library(
  SOURCES command.cpp expand.cpp follow.cpp place.cpp prepare.cpp records.cpp script.cpp state.cpp states.cpp
          status.cpp submit.cpp transfers.cpp
  USES broker/order broker/ranking)
