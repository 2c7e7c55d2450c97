find_program(PYTEST NAMES pytest-3 pytest)
include(GoogleTest)

file(GLOB unit_tests CONFIGURE_DEPENDS */*_test.cpp)
if(NOT ECOS_WITH_BROKER)
  list(FILTER unit_tests EXCLUDE REGEX /tests/broker/)
endif()
if(NOT ECOS_WITH_XGBOOST)
  list(FILTER unit_tests EXCLUDE REGEX /wait_test)
endif()
add_executable(unit-tests ${unit_tests})
target_link_libraries(unit-tests PRIVATE $<TARGET_NAME_IF_EXISTS:ecos_broker>)
target_include_directories(unit-tests PRIVATE .)
set_target_properties(unit-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
target_compile_options(unit-tests PRIVATE -O0)
target_compile_definitions(unit-tests PRIVATE ECOS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(unit-tests PRIVATE ecos_bench ecos_broker-criteria ecos_ecosd ecos_ecosctl ecos_sim GTest::gmock_main rapidcheck found::pfm)
gtest_discover_tests(unit-tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit TIMEOUT 300)

if(NOT PYTEST)
  message(STATUS "Leaving out the system tests: they need pytest")
  return()
endif()

# Every test function of tests/system is one CTest test. Those in slow/ run with `scripts/test --full`.
file(GLOB_RECURSE system_tests CONFIGURE_DEPENDS system/test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${system_tests})
foreach(file ${system_tests})
  get_filename_component(topic ${file} NAME_WE)
  string(REPLACE test_ "" topic ${topic})
  set(label system)
  set(timeout 1500)
  if(file MATCHES /slow/[^/]*$)
    set(label slow)
    set(timeout 3600)
  endif()
  file(STRINGS ${file} functions REGEX "^def test_")
  foreach(function ${functions})
    string(REGEX REPLACE "^def test_([a-z0-9_]+).*" "\\1" name ${function})
    add_test(NAME ${topic}.${name} COMMAND ${PYTEST} -q -rs -p no:cacheprovider ${file}::test_${name})
    set_tests_properties(${topic}.${name} PROPERTIES
      LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT ${timeout}
      ENVIRONMENT "ECOS_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
    # These compile the whole project on all cores.
    if(topic MATCHES "^(builds|packages|manual|rolling_upgrade)$")
      set_tests_properties(${topic}.${name} PROPERTIES RUN_SERIAL ON)
    endif()
  endforeach()
endforeach()

# These take a minute or more each.
set_tests_properties(
  gpus.a_failing_card_delays_nothing_and_spoils_only_its_own_job
  scorecard.measured_curves_with_both_knobs
  scorecard.measured_hazards
  scorecard.measured_parallel_jobs_and_hazards_with_both_knobs
  scorecard.modelled_hazards
  scorecard.parallel_jobs_and_hazards_with_both_knobs
  PROPERTIES LABELS slow)

# Other tests would starve these tests' emulated nodes. Late counters make the daemon lift its caps, late meters spoil
# a short run's probes, and slow registers widen the race with likwid-perfctr that docs/operators/hardware.md describes.
# And a daemon steps aside for a likwid-perfctr in any test, since the nodes share their processes.
set_tests_properties(
  budget.a_polling_imbalanced_job_saves_and_is_told_so
  budget.the_default_policy_saves_within_its_budget
  consoles.alerts_a_survey_and_two_clusters
  daemon.the_reports_three_findings
  emulated_node.likwid_perfctr_agrees_with_the_model
  emulated_node.likwid_perfctr_counts_floating_point_work
  faults.a_users_likwid_perfctr_is_not_spoilt
  flops.a_users_own_flop_count_is_not_spoilt
  install.the_cluster_demo_runs_and_leaves_nothing
  install.the_installed_demo_needs_one_command_and_leaves_nothing
  slurm.a_job_can_have_the_counters
  sources.perf_steps_aside_for_a_users_likwid_and_recovers
  uncore.compute_bound_work_saves_and_is_told_so
  PROPERTIES RUN_SERIAL ON)
