#include "ecos/ecosctl/check/survey.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include "ecos/base/time.hpp"
#include "ecos/clocks/journal.hpp"
#include "ecos/counters/energy/meters.hpp"
#include "ecos/counters/gpus/gpus.hpp"
#include "ecos/counters/idle_time.hpp"
#include "ecos/counters/node_topology.hpp"
#include "ecos/process/process.hpp"
#include "ecos/protocol/messages.hpp"

namespace ecos::ctl {
namespace {

std::vector<std::string> find_rivals() {
  // As the kernel keeps them: cut to 15 characters.
  const std::set<std::string> writers{"thermald",        "tuned",        "eard",     "geopmd",         "likwid-setFreq",
                                      "likwid-setFrequ", "auto-cpufreq", "cpufreqd", "power-profiles-"};
  std::vector<std::string> rivals;
  std::ranges::set_intersection(running_programs(), writers, std::back_inserter(rivals));
  return rivals;
}

std::optional<std::string> driver_mode(const std::string& driver) {
  if (driver == "intel_pstate" || driver == "amd-pstate-epp") return "active";
  if (driver == "intel_cpufreq") return "passive";
  if (driver == "amd-pstate") return read_attribute("/sys/devices/system/cpu/amd_pstate/status").value_or("passive");
  return std::nullopt;
}

/// Favoured cores differ by a few steps; kinds of core differ by more.
bool has_unlike_cores(const Survey& survey) {
  if (survey.policies.empty()) return false;
  const auto [slowest, fastest] = std::ranges::minmax(survey.policies, {}, &CpufreqPolicy::top);
  return exists("/sys/bus/event_source/devices/cpu_atom") || slowest.top < fastest.top * 0.85;
}

void survey_meters(Survey& survey) {
  survey.meters = Gpus("/sys").with(discover_meters("/sys", survey.cpu.vendor == Vendor::amd));
  EnergyMeters meters(survey.meters);
  // The slowest counters, Cray's, move ten times a second.
  std::this_thread::sleep_for(Seconds(0.25));
  meters.request();
  meters.collect(after(steady_now(), Seconds(0.2)));
  for (const EnergyReading& reading : meters.readings()) {
    if (!reading.silent && (reading.power != Power() || !reading.card.empty())) continue;
    survey.silent_meters.push_back(reading.name());
    std::erase_if(survey.meters, [&](const Meter& meter) { return reading.is_of(meter); });
  }
}

}  // namespace

std::optional<std::string> Survey::counters() const {
  return sources.order.empty() ? std::nullopt : std::optional(std::string(counter_names.of(sources.order.front())));
}

std::string Survey::counters_reason() const {
  if (counters_off) return "the config says so";
  return events ? sources.reason() : "no stall event is known";
}

std::string_view Survey::no_uncore_cause() const {
  if (cpu.vendor == Vendor::intel) return "the kernel's intel_uncore_frequency is not loaded";
  return cpu.vendor == Vendor::amd ? "AMD CPUs have no uncore clock that ECOS can limit"
                                   : "Arm and other CPUs have no uncore clock that ECOS can limit";
}

std::optional<Fault> Survey::flops_obstacle(const CounterSettings& settings) const {
  const auto because = [](std::string_view cause, std::string remedy) {
    return Fault{"no_flops", Severity::note,
                 fmt::format("flops are not counted, so jobs that poll while they wait save less: {}", cause),
                 std::move(remedy)};
  };
  const auto source = counters();
  if (!source || !events) return because("there are no counters", "see the other findings");
  if (!settings.count_flops) return because("the config says so", "set events.count_flops: true");
  if (events->flops.empty()) {
    return because("ECOS knows no event for them on this CPU",
                   "if it has one, name it under events.flops in the config");
  }
  // Through perf, ECOS needs all six of Zen's counters.
  if (source == "perf" && cpu.vendor == Vendor::amd && sources.nmi_watchdog) {
    return because("the NMI watchdog holds the last counter",
                   "set the sysctl kernel.nmi_watchdog=0, and restart ecosd");
  }
  return std::nullopt;
}

Result<Survey> survey_machine(const DaemonConfig& config) {
  Survey survey{.cpu = read_cpu_identity(), .topology = ECOS_TRY(read_topology())};
  survey.daemon_runs = daemon_listens(config.run_dir) || caps_may_remain(config.run_dir);
  survey.policies = read_policies(survey.topology.cpus());
  std::vector<Frequency> baselines;
  for (const CpufreqPolicy& policy : survey.policies)
    baselines.push_back(survey.daemon_runs ? policy.top : policy.limit);
  survey.layout = lay_out_domains(survey.topology, survey.policies, baselines, config.floor);
  if (!survey.policies.empty()) survey.driver_mode = driver_mode(survey.policies.front().driver);
  survey.uncores = read_uncore_units(survey.topology);
  survey.turbo_off =
      std::ranges::any_of(survey.policies, [](const CpufreqPolicy& policy) { return policy.unlimited > policy.top; });
  survey.events = events_for(survey.cpu, config.counters);
  survey.hybrid = has_unlike_cores(survey);
  survey.counters_off = config.counters.source == CounterChoice::off;
  if (survey.events)
    survey.sources = choose_sources(survey.topology.cpus(), survey.cpu, *survey.events, config.counters.source, true);
  survey.idle_polls = idle_cpus_poll();
  survey_meters(survey);
  survey.min_perf_pct = read_integer("/sys/devices/system/cpu/intel_pstate/min_perf_pct");
  survey.locked_down = kernel_locked_down();
  survey.rivals = find_rivals();
  survey.slurm = probe_slurm_plugin();
  return survey;
}

}  // namespace ecos::ctl
