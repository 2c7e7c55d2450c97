find_library(XGBOOST_LIBRARY xgboost REQUIRED)
find_library(ZLIB_LIBRARY z REQUIRED)

target_sources(ecos_broker PRIVATE
  backtest.cpp backtest_command.cpp forest.cpp forest_model.cpp model.cpp predictor.cpp queue_log.cpp queue_state.cpp
  replay.cpp)
target_link_libraries(ecos_broker PUBLIC ${XGBOOST_LIBRARY} ${ZLIB_LIBRARY})
target_sources(ecos-broker PRIVATE ../cli/backtest.cpp)
