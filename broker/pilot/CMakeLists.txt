ecos_library(
  SOURCES call.cpp files/journal.cpp files/mailbox.cpp files/resume.cpp files/times.cpp pilot.cpp requests.cpp
          run/desk.cpp run/launch.cpp run/runner.cpp run/step.cpp schedule/cores.cpp schedule/graph.cpp
          schedule/schedule.cpp summary.cpp
  USES broker/order broker/slurm broker/history)
