#include <algorithm>

#include "ecos/broker/ranking/knowledge.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t most_runs_summarised = 100;
using RunList = std::vector<const PastRun*>;

/// Narrows the runs to those that pass, unless none does.
template <class Test>
void prefer_runs(RunList& runs, Test passes) {
  if (std::ranges::any_of(runs, passes)) std::erase_if(runs, [&](const PastRun* run) { return !passes(run); });
}

double share_held(const PastRun& run, const criteria::NodeType& type) {
  return run.share.value_or(
      run.cores > 0 ? std::min(static_cast<double>(run.cores) / static_cast<double>(run.nodes * type.cores), 1.0) : 1);
}

bool same_size(const PastRun& run, const criteria::Request& request) {
  const double asked = static_cast<double>(request.cores) / static_cast<double>(request.nodes * request.type.cores);
  const double held = share_held(run, request.type);
  // Many sites hand out whole nodes to a job that asks for most of them.
  const bool whole = held == 1 && (request.whole_nodes || asked >= 0.75);
  return run.cores == request.cores || (run.nodes == request.nodes && (whole || std::abs(held / asked - 1) < 0.01));
}

std::optional<criteria::BusyPower> busy_power_of(RunList runs, const criteria::Request& request) {
  // sacct gives each job on a shared node the energy of all of them.
  std::erase_if(
      runs, [&](const PastRun* run) { return !run->energy || (!run->share && share_held(*run, request.type) < 1); });
  if (runs.empty()) return std::nullopt;
  prefer_runs(runs, [](const PastRun* run) { return run->share.has_value(); });
  prefer_runs(runs, [](const PastRun* run) { return run->succeeded; });
  prefer_runs(runs, [&](const PastRun* run) { return same_size(*run, request); });
  prefer_runs(runs,
              [&](const PastRun* run) { return share_held(*run, request.type) == 1 || run->cores == request.cores; });
  prefer_runs(runs, [](const PastRun* run) { return run->scope == criteria::Scope::node; });
  runs.resize(std::min(runs.size(), most_runs_summarised));
  const auto power_of = [&](const PastRun* run) {
    return (*run->energy / run->elapsed).si() / (static_cast<double>(run->nodes) * share_held(*run, request.type));
  };
  // A meter that has wrapped or stalled is far from the rest, and must not set the mean.
  constexpr double widest_ratio = 3;
  std::ranges::sort(runs, {}, power_of);
  const double median = power_of(runs[(runs.size() - 1) / 2]);
  if (runs.size() > 2)
    std::erase_if(runs, [&](const PastRun* run) {
      return power_of(run) > median * widest_ratio || power_of(run) < median / widest_ratio;
    });
  double time = 0;
  double sum = 0;
  double squares = 0;
  for (const PastRun* run : runs) {
    const double power = power_of(run);
    time += run->elapsed.count();
    sum += power * run->elapsed.count();
    squares += power * power * run->elapsed.count();
  }
  const double mean = sum / time;
  const double spread = std::sqrt(std::max(squares / time - mean * mean, 0.0)) / mean;
  return criteria::BusyPower{watts(mean), runs.front()->scope, runs.size() > 1 ? std::optional(spread) : std::nullopt,
                             std::ssize(runs)};
}

}  // namespace

criteria::Recorded summarise_runs(std::span<const PastRun> runs, const criteria::Request& request) {
  RunList all;
  for (const PastRun& run : runs) {
    if (run.elapsed.count() > 0) all.push_back(&run);
  }
  criteria::Recorded recorded{busy_power_of(all, request)};
  std::erase_if(all, [&](const PastRun* run) { return !run->succeeded || !same_size(*run, request); });
  prefer_runs(all, [](const PastRun* run) { return run->share.has_value(); });
  prefer_runs(all, [&](const PastRun* run) { return run->cores == request.cores; });
  all.resize(std::min(all.size(), most_runs_summarised));
  std::ranges::sort(all, {}, &PastRun::elapsed);
  if (!all.empty()) recorded.run = (all[all.size() / 2]->elapsed + all[(all.size() - 1) / 2]->elapsed) / 2;
  return recorded;
}

}  // namespace ecos::broker
