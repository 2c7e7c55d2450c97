ecos_library(
  SOURCES governor.cpp pace.cpp reason.cpp threshold.cpp budget_policy.cpp job_control.cpp job_report.cpp
          progress/waiting.cpp
          phases/job_phases.cpp phases/steadiness.cpp
          estimator/step_model.cpp estimator/estimator.cpp estimator/evidence.cpp estimator/job_learning.cpp
          estimator/response.cpp estimator/sockets.cpp
          planner/job_planning.cpp planner/ladder.cpp planner/planner.cpp planner/schedule.cpp
          power/limiter.cpp power/node_power.cpp power/shares.cpp
          survey/survey.cpp
  USES base)
