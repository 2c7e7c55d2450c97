target_sources(ecos_broker PRIVATE
  backtest.cpp backtest_command.cpp forest_model.cpp model.cpp predictor.cpp queue_log.cpp queue_state.cpp replay.cpp)
target_link_libraries(ecos_broker PUBLIC ZLIB::ZLIB)
target_sources(ecos-broker PRIVATE ../cli/backtest.cpp)

if(ECOS_WITH_XGBOOST)
  target_sources(ecos_broker PRIVATE forest.cpp)
  target_link_libraries(ecos_broker PUBLIC found::xgboost)
else()
  target_sources(ecos_broker PRIVATE without_xgboost.cpp)
endif()
