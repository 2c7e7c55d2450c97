#include <algorithm>

#include "ecos/ecosd/jobs/job.hpp"
#include "ecos/process/process.hpp"

namespace ecos {
namespace {

constexpr double least_coarse_share = 0.01;

/// The one that held for longest.
std::optional<Reason> chief_reason(const ReasonTimes& times) {
  const auto longest = std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
  return longest == times.end() ? std::nullopt : reason_named(longest->first);
}

std::string why_untouched(const Job& job, const Usage& usage, const Wish& wish, const DaemonConfig& config) {
  if (config.mode == Mode::observe) return "this site only observes";
  const std::string& own_reason = job.held_because.empty() ? wish.because : job.held_because;
  const Reason reason = chief_reason(usage.uncapped_for).value_or(Reason::idle);
  switch (reason) {
    case Reason::surveying:
      return "the site only surveys, and no trial was due";
    case Reason::job_control_group:
    case Reason::job_monitor:
    case Reason::job_off:
    case Reason::job_cpu_freq:
    case Reason::job_counters:
      if (!own_reason.empty()) return own_reason;
      return reason == Reason::job_counters ? "another job on the node used the counters itself"
                                            : "another job that shares its clocks asked for full speed";
    case Reason::idle:
    case Reason::new_phase:
    case Reason::reference:
      return own_reason.empty() ? "its CPUs were not busy for long enough" : own_reason;
    case Reason::no_counters:
      return config.counters.source == CounterChoice::off ? "the site has set counters: off"
                                                          : std::string(explain(reason));
    default:
      return std::string(explain(reason));
  }
}

void tell_of_domains(const Job& job, const Usage& usage, JobRecord& record) {
  for (const EnergyDomain domain : energy_domains) {
    if (const auto energy = usage.energy[domain])
      record.domain_j.emplace(energy_domain_names.of(domain), std::max(*energy, Energy()));
  }
  record.gpus.assign(job.cards.begin(), job.cards.end());
  if (!job.cards.empty()) record.gpus_shared = usage.gpus_shared;
  if (usage.gpus_shared) record.notes.emplace_back("it shared a GPU, whose one meter was split evenly by the holders");
  const bool has_gpus = job.gpus ? !job.gpus->empty() : job.facts.gpus;
  if (has_gpus && usage.total() && !job.usage.energy[EnergyDomain::gpu] && !usage.counts(EnergyDomain::node))
    record.notes.emplace_back("the energy of its GPUs could not be measured, and is left out");
}

void tell_of_power_limits(const Usage& usage, JobRecord& record) {
  record.power_limited_s = usage.power_limited;
  for (const Order& limit : usage.power_limits) {
    record.power_limit_w = limit.limit_w;
    record.power_limit_reason = limit.reason.empty() ? std::nullopt : std::optional(limit.reason);
    record.notes.push_back(fmt::format("the site's power limit of {} for the node overrides budgets and --ecos=off{}{}",
                                       show(limit.limit_w),
                                       limit.reason.empty() ? "" : "; the reason: ", limit.reason));
  }
}

/// Notes hold no figures, so that those of a job's nodes merge into one.
void tell_of_hindrances(const Usage& usage, const Wish& wish, const DaemonConfig& config, JobRecord& record) {
  record.uncounted_s = usage.uncounted;
  record.held_down_s = usage.held_down;
  const auto worth_telling = [&](Seconds time) {
    return time > usage.elapsed * hindrance_worth_telling && time > config.interval * 3;
  };
  if (!wish.counters && worth_telling(usage.uncounted)) {
    record.notes.emplace_back(usage.counted ? "for a part of the time no counters worked; nothing was saved then, and "
                                              "clock and progress leave that time out"
                                            : "no counters worked while it ran, so its clock and progress are unknown");
  }
  if (worth_telling(usage.held_down)) {
    record.notes.emplace_back(
        "something other than ECOS held its clock down, such as a thermal limit or another "
        "program; ECOS's estimates leave out what that cost");
  }
}

std::optional<double> ratio_of(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

void tell_of_caps(const Usage& usage, JobRecord& record) {
  if (!usage.touched) return;
  if (usage.counted) record.core_capped_s = usage.core_capped;
  if (const double seconds = usage.core_capped.count(); seconds > 0) {
    record.core_cap_hz = hertz(std::round(usage.core_cap_cycles / seconds));
    record.baseline_hz = hertz(std::round(usage.baseline_cycles / seconds));
  }
  record.capped_from_s = usage.capped_from;
  record.capped_until_s = usage.capped_until;
  if (const auto reason = chief_reason(usage.capped_for)) record.why_capped = explain(*reason);
  // Until a trial's cap takes effect, the clock is at full speed, but not because of the trial.
  ReasonTimes uncapped_for = usage.uncapped_for;
  uncapped_for.erase(std::string(name_of(Reason::probing)));
  if (const auto reason = chief_reason(uncapped_for)) record.why_uncapped = explain(*reason);
}

void tell_of_evidence(const Job& job, const Usage& usage, const DaemonConfig& config, JobRecord& record) {
  record.site_mode = mode_names.of(config.mode);
  record.control_group = in_control_group(job, config);
  if (record.control_group) record.control_share = job.control_share;
  for (std::size_t i = 0; i < survey_budgets.size(); ++i) {
    if (const auto saving = usage.survey_saving(i)) record.survey_saving_j.emplace(survey_budget_names[i], *saving);
  }
  if (config.mode == Mode::survey && usage.active.count() > 0)
    record.surveyed_share = std::clamp(usage.prospect.covered / usage.active, 0.0, 1.0);
}

AgainstFullSpeed against(std::optional<double> now, std::optional<double> full_speed) {
  return {now, full_speed, now && full_speed ? ratio_of(*now, *full_speed) : std::nullopt};
}

}  // namespace

JobRecord make_record(const Job& job, const Usage& usage, std::string_view state, const Node& node,
                      const DaemonConfig& config) {
  const JobFacts& facts = job.facts;
  const Wish wish = wish_of(job, nullptr, config);
  const auto if_counted = [&](Seconds time) { return usage.counted ? std::optional(time) : std::nullopt; };
  const auto own = [&](const Core& core) { return core.cpus.intersects(job.cpus); };
  const auto clock = ratio_of(usage.cycles, usage.busy.count());
  const auto uncore_cap = ratio_of(usage.uncore_cycles, usage.uncore_capped.count());
  JobRecord record{.cluster = facts.cluster,
                   .job = facts.job,
                   .restart = facts.restart,
                   .het_job = facts.het_job,
                   .array_job = facts.array_job,
                   .array_task = facts.array_task,
                   .partition = facts.partition,
                   .account = facts.account,
                   .uid = facts.uid,
                   .user = facts.user,
                   .name = facts.name,
                   .tag = job.flags.tag.value_or(job.step_tag.value_or(job.environment.tag.value_or(facts.name))),
                   .nodes = facts.nodes,
                   .node = facts.node.empty() ? host_name() : facts.node,
                   .node_type = node.type,
                   .node_cores = std::ssize(node.topology.cores),
                   .cores = std::ranges::count_if(node.topology.cores, own),
                   .cpus = job.cpus.to_string(),
                   .start = job.start_date,
                   .end = job.start_date + usage.elapsed + usage.suspended,
                   .state = std::string(state),
                   .exit_status = job.exit_status,
                   .energy_j = usage.total(),
                   .scope = usage.scope(),
                   .package_j = usage.energy[EnergyDomain::package],
                   .dram_j = usage.energy[EnergyDomain::dram],
                   .apportioned = usage.apportioned,
                   .gaps = usage.incomplete(),
                   .coarse = usage.extrapolated > usage.elapsed * least_coarse_share,
                   .mode = std::string(job_mode_names.of(wish.mode)),
                   .max_slowdown = wish.max_slowdown,
                   .touched = usage.touched,
                   .active_s = if_counted(usage.active),
                   .capped_s = usage.touched ? if_counted(usage.capped) : Seconds(),
                   .memory_bound_s = if_counted(usage.memory_bound),
                   .clock_hz = clock ? std::optional(hertz(std::round(*clock))) : std::nullopt,
                   .estimated_saving_j = usage.estimated_saving(),
                   .estimated_slowdown = usage.estimated_slowdown(),
                   .why_untouched = usage.touched ? "" : why_untouched(job, usage, wish, config),
                   .notes = {job.notes.begin(), job.notes.end()},
                   .uncore_capped_s = usage.touched ? if_counted(usage.uncore_capped) : Seconds(),
                   .uncore_cap_hz = uncore_cap ? std::optional(hertz(std::round(*uncore_cap))) : std::nullopt,
                   .confirmed = job.confirmed,
                   .suspended_s = usage.suspended,
                   .extrapolated_s = std::min(usage.extrapolated, usage.elapsed)};
  tell_of_domains(job, usage, record);
  tell_of_caps(usage, record);
  tell_of_evidence(job, usage, config, record);
  tell_of_power_limits(usage, record);
  tell_of_hindrances(usage, wish, config, record);
  record.set_progress(usage.progress);
  return record;
}

JobView make_view(const Job& job, const Node& node, const DaemonConfig& config) {
  // Counts may be shown as they come. Energy changes only with the metrics, so it is taken between their last pages.
  Usage so_far = job.usage;
  so_far.energy = job.at_last_page.energy;
  so_far.saved = job.at_last_page.saved;
  so_far.prospect.saved = job.at_last_page.prospect.saved;
  JobView view{.record = make_record(job, so_far, "running", node, config),
               .progress = job.progress,
               .suspended = job.suspended};
  view.record.steps = public_steps(job.step_usage, job.shown, job.shown);
  view.progress_at_s = job.progress_at;
  if (job.first_progress) std::tie(view.first_progress_at_s, view.first_progress) = *job.first_progress;
  if (job.progress > 0) view.estimated_remaining_s = job.usage.elapsed * (1 / *job.progress - 1);

  const Usage& now = job.usage;
  const Usage& before = job.at_page_before;
  const ThreadSample& full = job.at_full_speed;
  const double cycles = now.cycles - before.cycles;
  view.clock_hz = against(ratio_of(cycles, (now.busy - before.busy).count()), ratio_of(full.cycles, full.busy.count()));
  view.stall_ratio =
      against(ratio_of(now.stall_cycles - before.stall_cycles, cycles), ratio_of(full.stall_cycles, full.cycles));

  const auto lost = ratio_of((now.lost - before.lost).count(), (now.active - before.active).count());
  const double speed = now.lost_unknown ? 0 : 1 - lost.value_or(0);
  if (now.counted) {
    const auto rate = ratio_of(now.instructions - before.instructions, (now.elapsed - before.elapsed).count());
    view.instructions_per_s = against(rate, rate ? ratio_of(*rate, speed) : std::nullopt);
  }
  const Usage& page = job.at_last_page;
  if (page.total()) {
    const Energy used = *page.total() - before.total().value_or(Energy());
    const double seconds = (page.elapsed - before.elapsed).count();
    const auto saving = page.estimated_saving();
    const Energy uncapped = used + saving.value_or(Energy()) - before.estimated_saving().value_or(Energy());
    view.power_w =
        against(ratio_of(used.si(), seconds), saving ? ratio_of(uncapped.si(), seconds * speed) : std::nullopt);
  }
  return view;
}

}  // namespace ecos
