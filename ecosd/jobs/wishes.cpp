#include <algorithm>

#include "ecos/ecosd/jobs/job.hpp"

namespace ecos {
namespace {

JobOptions flags_of(const Job& job, const StepStart* step) {
  if (!step || step->whole_job) return job.flags;
  JobOptions flags = step->flags.over(job.flags);
  if (job.facts.het_job) {
    // Slurm hands a step the options of another component as if they were its own, so it may only tighten this one's.
    flags.mode = std::max(flags.mode, job.flags.mode);
    if (job.flags.max_slowdown) flags.max_slowdown = std::min(flags.max_slowdown, job.flags.max_slowdown);
  }
  return flags;
}

void choose_mode(const Job& job, const JobOptions& flags, const JobOptions& asked, const PartitionSettings& partition,
                 const JobSettings& site, Wish& wish) {
  wish.mode = asked.mode.value_or(partition.mode.value_or(site.mode));
  std::string_view source = partition.mode ? "the partition's default is " : "the site's default is ";
  if (asked.mode) {
    source = flags.mode ? "--ecos=" : "ECOS_MODE=";
  } else if (job.facts.gpus && (!partition.mode || site.with_gpus > wish.mode)) {
    wish.mode = site.with_gpus;
    source = "it holds GPUs, and the site's default for such jobs is ";
  }
  if (wish.mode == JobMode::on) return;
  wish.hold = wish.mode == JobMode::off ? Reason::job_off : Reason::job_monitor;
  wish.because = fmt::format("{}{}", source, job_mode_names.of(wish.mode));
}

void choose_budget(const JobOptions& asked, const PartitionSettings& partition, const DaemonConfig& config,
                   Wish& wish) {
  wish.max_slowdown = partition.max_slowdown.value_or(config.governor.max_slowdown);
  if (!asked.max_slowdown) return;
  wish.max_slowdown = std::clamp(*asked.max_slowdown, config.jobs.least_budget, config.jobs.most_budget);
  if (std::abs(wish.max_slowdown - *asked.max_slowdown) > 1e-9) {
    wish.notes.push_back(fmt::format("the budget of {} was changed to the site's limit of {}",
                                     show_percent(asked.max_slowdown), show_percent(wish.max_slowdown)));
  }
  if (config.governor.policy != PolicyKind::budget && !wish.hold) {
    wish.notes.push_back(fmt::format("the site's policy is {}, which keeps to no slowdown budget",
                                     policy_names.of(config.governor.policy)));
  }
}

/// Tightens a CPU's constraint to what the wish allows.
void tighten(Constraint& constraint, const Wish& wish) {
  constraint.hold = std::max(constraint.hold, wish.hold);
  constraint.max_slowdown = std::min(constraint.max_slowdown.value_or(1), wish.max_slowdown);
}

bool constrain_job(const Job& job, const DaemonConfig& config, std::span<Constraint> by_cpu) {
  const Wish own = wish_of(job, nullptr, config);
  bool counters = own.counters;
  std::vector<bool> in_step(by_cpu.size());
  for (const Step& step : job.steps) {
    if (step.request.whole_job || step.request.passive) continue;
    const Wish wish = wish_of(job, &step.request, config);
    counters = counters || wish.counters;
    for (const Cpu cpu : step.cpus) {
      if (cpu >= by_cpu.size()) break;
      tighten(by_cpu[cpu], wish);
      in_step[cpu] = true;
    }
  }
  const auto key = static_cast<std::uint64_t>(job.facts.job) << 16U | static_cast<std::uint64_t>(job.facts.restart);
  for (const Cpu cpu : job.cpus) {
    if (cpu >= by_cpu.size()) break;
    if (!in_step[cpu]) tighten(by_cpu[cpu], own);
    by_cpu[cpu].job = by_cpu[cpu].job * 1'000'003 + key;
    by_cpu[cpu].gpus = by_cpu[cpu].gpus || job.facts.gpus;
    by_cpu[cpu].nodes = std::max(by_cpu[cpu].nodes, static_cast<std::size_t>(job.facts.nodes));
  }
  return counters;
}

/// A job that has no step here yet may run on any CPU outside the others, as when its mpirun comes by ssh. Beyond that,
/// such CPUs follow the site's default, unless they would hold back a job that shares their clock.
void constrain_rest(std::span<const Job> jobs, const Node& node, const DaemonConfig& config,
                    std::span<Constraint> by_cpu) {
  Constraint rest;
  for (const Job& job : jobs) {
    if (!job.started()) tighten(rest, wish_of(job, nullptr, config));
  }
  for (const ClockDomain& domain : node.clocks.domains()) {
    if (domain.knob != Knob::core) continue;
    const bool vacant = std::ranges::all_of(domain.cpus, [&](Cpu cpu) { return by_cpu[cpu].job == 0; });
    for (const Cpu cpu : domain.cpus) {
      if (by_cpu[cpu].job == 0) by_cpu[cpu] = rest;
      if (vacant && !rest.hold && config.jobs.mode != JobMode::on) by_cpu[cpu].hold = Reason::no_job;
    }
  }
}

/// From 0 to 1, by SplitMix64, so that all nodes draw the same without a word between them.
double draw_for(std::int64_t job) {
  std::uint64_t bits = static_cast<std::uint64_t>(job) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ bits >> 30U) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ bits >> 27U) * 0x94D049BB133111EBU;
  return static_cast<double>((bits ^ bits >> 31U) >> 11U) * 0x1p-53;
}

/// As if there were no control group.
Wish own_wish(const Job& job, const StepStart* step, const DaemonConfig& config) {
  const JobOptions flags = flags_of(job, step);
  const JobOptions asked = flags.over(step ? step->environment.over(job.environment) : job.environment);
  const auto found = config.jobs.partitions.find(job.facts.partition);
  const PartitionSettings partition = found == config.jobs.partitions.end() ? PartitionSettings{} : found->second;

  Wish wish{.counters = asked.counters == CounterUser::job};
  choose_mode(job, flags, asked, partition, config.jobs, wish);
  const auto whole_job_sets_clock = [](const Step& each) { return each.request.whole_job && each.request.cpu_freq; };
  const bool sets_clock = step ? step->cpu_freq : std::ranges::any_of(job.steps, whole_job_sets_clock);
  if (!wish.hold && (sets_clock || wish.counters)) {
    wish.hold = sets_clock ? Reason::job_cpu_freq : Reason::job_counters;
    wish.because = sets_clock ? "--cpu-freq sets the clock" : "the job uses the counters itself";
    if (asked.mode) wish.notes.push_back("--ecos=on has no effect while " + wish.because);
  }
  if (asked.mode == JobMode::on && config.mode != Mode::control) {
    wish.notes.emplace_back(config.mode == Mode::observe ? "--ecos=on has no effect, because this site only observes"
                                                         : "--ecos=on saves nothing, because this site only surveys");
  }
  choose_budget(asked, partition, config, wish);
  wish.max_slowdown = config.within_mode(wish.max_slowdown);
  return wish;
}

}  // namespace

std::optional<bool> in_control_group(const Job& job, const DaemonConfig& config) {
  if (job.control_share <= 0 || config.mode != Mode::control) return std::nullopt;
  if (!job.held_because.empty() || own_wish(job, nullptr, config).hold) return std::nullopt;
  return draw_for(job.facts.het_job.value_or(job.facts.job)) < job.control_share;
}

Wish wish_of(const Job& job, const StepStart* step, const DaemonConfig& config) {
  Wish wish = own_wish(job, step, config);
  if (wish.hold || in_control_group(job, config) != true) return wish;
  wish.mode = JobMode::monitor;
  wish.hold = Reason::job_control_group;
  wish.because = "it was drawn for the site's control group";
  return wish;
}

bool constrain(std::span<const Job> jobs, const Node& node, const DaemonConfig& config, std::span<Constraint> by_cpu) {
  std::ranges::fill(by_cpu, Constraint{});
  bool counters = false;
  for (const Job& job : jobs) counters = (!job.suspended && constrain_job(job, config, by_cpu)) || counters;
  constrain_rest(jobs, node, config, by_cpu);
  for (Constraint& constraint : by_cpu) {
    if (counters && !constraint.hold) constraint.hold = Reason::job_counters;
  }
  return counters;
}

}  // namespace ecos
