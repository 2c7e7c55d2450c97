ecos_library(
  SOURCES governor.cpp reason.cpp threshold.cpp
          budget/budget_policy.cpp budget/curve.cpp budget/ladder.cpp budget/phase.cpp budget/plan.cpp
          budget/rhythm.cpp budget/team.cpp budget/team_pool.cpp
  USES base)
