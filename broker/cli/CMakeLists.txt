ecos_library(USES broker)
add_executable(ecos-broker backtest.cpp import.cpp main.cpp pilot.cpp plan.cpp rank.cpp resources.cpp running.cpp submit.cpp)
target_link_libraries(ecos-broker PRIVATE ecos_broker_cli CLI11::CLI11)
