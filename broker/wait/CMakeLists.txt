ecos_library(
  SOURCES backtest.cpp backtest_command.cpp forest_model.cpp model.cpp predictor.cpp queue_log.cpp queue_state.cpp
          replay.cpp
  USES base files output broker/slurm)

if(ECOS_WITH_XGBOOST)
  target_sources(ecos_broker_wait PRIVATE forest.cpp)
  target_link_libraries(ecos_broker_wait PUBLIC found::xgboost)
else()
  target_sources(ecos_broker_wait PRIVATE without_xgboost.cpp)
endif()
