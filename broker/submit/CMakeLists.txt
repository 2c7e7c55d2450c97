target_sources(ecos_broker PRIVATE expand.cpp follow.cpp place.cpp prepare.cpp sbatch_command.cpp script.cpp staging.cpp
                                   state.cpp states.cpp status.cpp submit.cpp transfers.cpp)
target_sources(ecos-broker PRIVATE ../cli/submit.cpp)
