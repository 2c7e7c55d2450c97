#include "ecos/ecosd/jobs/job.hpp"

#include <algorithm>

namespace ecos {

bool Job::running() const {
  return std::ranges::any_of(steps, [](const Step& step) { return !step.request.passive; });
}

void Job::open_entry(Step& step, Seconds date) {
  if (step.entry || step.request.passive) return;
  if (step_usage.size() <= most_listed_steps) step_usage.push_back({.start_date = date});
  step.entry = step_usage.size() - 1;
  if (step_usage.size() <= most_listed_steps) step_usage.back().step = step.request.step;
  ++step_usage.back().count;
}

void Job::steps_changed() {
  earlier_progress = usage.progress;
  ranks = {};

  std::map<Cpu, double> inner;
  for (const Step& step : steps) {
    if (!step.entry || step.request.whole_job) continue;
    for (const Cpu cpu : step.cpus) ++inner[cpu];
  }
  step_shares.clear();
  bool rest_taken = false;
  for (const Step& step : steps) {
    if (!step.entry) continue;
    if (!step.request.whole_job) {
      for (const Cpu cpu : step.cpus) step_shares.push_back({*step.entry, cpu, 1 / inner[cpu]});
    } else if (!std::exchange(rest_taken, true)) {
      for (const Cpu cpu : cpus) {
        if (!inner.contains(cpu)) step_shares.push_back({*step.entry, cpu, 1});
      }
    }
  }
}

void Job::pass_time(Seconds span, Seconds now) {
  if (suspended) usage.suspended += span;
  usage.elapsed = std::max(now - start_uptime - usage.suspended, Seconds());
  if (suspended) return;
  if (!running()) usage.stepless += span;
  for (const Step& step : steps) {
    if (step.entry) step_usage[*step.entry].elapsed += span;
  }
}

void Job::show(const Usage& now) {
  show_steps(step_usage, shown, now);
  shown = now;
  told.reset();
}

}  // namespace ecos
