#include "ecos/ecosctl/check/preflight.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "ecos/clocks/journal.hpp"
#include "ecos/counters/likwid/likwid_source.hpp"
#include "ecos/counters/node_topology.hpp"
#include "ecos/counters/perf/perf_source.hpp"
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

void survey_counters(Survey& survey) {
  if (!survey.events) {
    survey.likwid_obstacle = survey.perf_obstacle = "no stall event is known";
    return;
  }
  const CpuSet cpus = survey.topology.cpus();
  if (const Result<> usable = LikwidSource::check(cpus, survey.cpu, *survey.events); !usable)
    survey.likwid_obstacle = usable.error().message;
  if (const Result<> usable =
          PerfSource::check(countable_cpus(cpus, *survey.events).front(), perf_events_for(survey.cpu, *survey.events));
      !usable) {
    survey.perf_obstacle = usable.error().message;
  }
}

class Assessor {
 public:
  Assessor(const Survey& survey, const DaemonConfig& config) : survey_(survey), config_(config) {}

  Assessment run() {
    const bool counts = counters();
    const bool caps = clocks();
    const bool meters = energy();
    uncore();
    power_limit();
    rivals();
    std::ranges::stable_sort(findings_, std::greater(), &Fault::severity);
    if (counts && caps) return {Verdict::control, findings_};
    return {counts || meters ? Verdict::observe : Verdict::unsupported, findings_};
  }

 private:
  void add(bool applies, Fault finding) {
    if (applies) findings_.push_back(std::move(finding));
  }

  bool counters() {
    const auto source = survey_.counters(config_.counters.source);
    if (!survey_.events) {
      findings_.push_back(no_stall_event(survey_.cpu));
      return false;
    }
    const std::string likwid = survey_.likwid_obstacle.value_or("not chosen in the config");
    if (!source)
      findings_.push_back(no_counter_source(
          fmt::format("LIKWID: {}; perf: {}", likwid, survey_.perf_obstacle.value_or("not chosen in the config"))));
    add(!source && ::geteuid() != 0,
        {"not_root", Severity::warning, "this check did not run as root, which counters need",
         "run: sudo ecosctl check"});
    add(source == "perf" && survey_.likwid_obstacle, {"perf_fallback", Severity::note, "LIKWID is not used: " + likwid,
                                                      "none; perf_event_open counts the same events"});
    add(survey_.locked_down,
        {"lockdown", Severity::note, "the kernel is locked down, which forbids LIKWID's register writes",
         "none; keep counters: auto or perf"});
    add(source && survey_.nmi_watchdog,
        {"nmi_watchdog", Severity::warning, "the NMI watchdog holds a counter that ECOS needs too",
         "set the sysctl kernel.nmi_watchdog=0"});
    if (const auto obstacle = survey_.flops_obstacle(config_.counters)) add(source.has_value(), *obstacle);
    add(survey_.events->proxy,
        {"stall_proxy", Severity::note, "this CPU has no true memory-stall event, so a related one stands in",
         "none with policy budget, which measures the cost; avoid policy threshold"});
    add(survey_.hybrid, {"hybrid", Severity::note, "the CPU has several kinds of core",
                         "none; cores without the stall event are never capped"});
    return source.has_value();
  }

  bool clocks() {
    if (survey_.policies.empty()) {
      findings_.push_back(no_cpufreq(Severity::error));
      return false;
    }
    const auto& domains = survey_.layout.domains;
    const bool room = std::ranges::any_of(domains, [](const ClockDomain& domain) { return !domain.steps.empty(); });
    const auto widest =
        std::ranges::max(domains, {}, [](const ClockDomain& domain) { return domain.cpus.size(); }).cpus.size();
    const auto threads_per_core =
        std::ranges::max(survey_.topology.cores, {}, [](const Core& core) { return core.cpus.size(); }).cpus.size();
    CpuSet limited;
    CpuSet pinned;
    for (const CpufreqPolicy& policy : survey_.policies) {
      if (policy.limit < policy.top) limited.add(policy.cpus);
      const bool active = survey_.driver_mode == "active";
      if (policy.governor == "userspace" || (policy.governor == "powersave" && !active)) pinned.add(policy.cpus);
    }
    add(!room, {"no_steps", Severity::error, "no clock lies between the floor and the limit",
                "lower floor in the config, or scaling_min_freq (tuned's min_perf_pct sets it)"});
    add(room && domains.front().steps.size() < 4,
        {"few_steps", Severity::note,
         fmt::format("there are only {} clocks below full speed", domains.front().steps.size()),
         "none; ECOS shares time between them"});
    add(widest > threads_per_core, {"shared_clock", Severity::note, fmt::format("up to {} CPUs share a clock", widest),
                                    "none; the most demanding of them decides"});
    add(!limited.empty() && !survey_.daemon_runs,
        {"limited", Severity::note,
         fmt::format("CPUs {} are limited below the hardware's top already", limited.to_string()),
         "none for a site's cap, which ECOS keeps; after a killed ecosd, run: ecosctl restore"});
    add(!pinned.empty(), {"governor", Severity::warning,
                          fmt::format("the CPUFreq governor of CPUs {} holds a fixed clock, so a cap may do nothing",
                                      pinned.to_string()),
                          "run: cpupower frequency-set -g performance"});
    add(survey_.turbo_off, {"turbo_off", Severity::note, "turbo is off, so there is less to save", "none"});
    return room;
  }

  bool energy() {
    if (survey_.meters.empty()) findings_.push_back(no_energy_meter());
    const bool whole_node =
        std::ranges::find(survey_.meters, EnergyDomain::node, &Meter::domain) != survey_.meters.end();
    add(!survey_.meters.empty() && !whole_node && !config_.governor.platform_power,
        {"no_node_meter", Severity::note, "no meter covers the whole node, so 50 W a socket is assumed for the rest",
         "set platform_power if you know better"});
    return !survey_.meters.empty();
  }

  void uncore() {
    const bool intel = survey_.cpu.vendor == Vendor::intel;
    add(config_.uncore && survey_.uncores.empty(),
        {"no_uncore", Severity::note, fmt::format("uncore: auto does nothing here: {}", survey_.no_uncore_cause()),
         intel ? "run: modprobe intel_uncore_frequency (it needs Broadwell or later, and no hypervisor)"
               : "none; ECOS works with the core clock alone"});
    const bool room = !std::ranges::all_of(survey_.uncores, &UncoreUnit::pinned);
    add(!config_.uncore && room,
        {"uncore_off", Severity::note, "the uncore could be capped too, which is where compute-bound jobs save",
         "set uncore: auto in the config"});
    // A running daemon's own cap can lie at the minimum.
    add(config_.uncore && !survey_.uncores.empty() && !room && !survey_.daemon_runs,
        {"uncore_pinned", Severity::note, "the site has pinned the uncore's clock, and ECOS leaves it so",
         "to let ECOS work, lower min_freq_khz under /sys/devices/system/cpu/intel_uncore_frequency"});
  }

  void power_limit() {
    if (!config_.power_limit) return;
    add(config_.mode == Mode::observe,
        {"power_limit_observing", Severity::warning, "power_limit is not enforced in mode: observe",
         "set mode: control in the config"});
    add(survey_.meters.empty(),
        {"power_limit_no_meter", Severity::error, "power_limit is not enforced, for no meter tells the node's power",
         "see the finding on energy meters"});
  }

  void rivals() {
    add(!survey_.rivals.empty(), {"rival_writer", Severity::warning,
                                  "programs that also set clock limits are running: " + join(survey_.rivals, ", "),
                                  "stop them or their CPU control; ECOS yields wherever they change a limit"});
  }

  const Survey& survey_;
  const DaemonConfig& config_;
  Faults findings_;
};

}  // namespace

std::optional<std::string> Survey::counters(CounterChoice choice) const {
  if (choice != CounterChoice::perf && !likwid_obstacle) return "likwid";
  if (choice != CounterChoice::likwid && !perf_obstacle) return "perf";
  return std::nullopt;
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
  const auto source = counters(settings.source);
  if (!source || !events) return because("there are no counters", "see the other findings");
  if (!settings.count_flops) return because("the config says so", "set events.count_flops: true");
  if (events->flops.empty()) {
    return because("ECOS knows no event for them on this CPU",
                   "if it has one, name it under events.flops in the config");
  }
  // Through perf, ECOS needs all six of Zen's counters.
  if (source == "perf" && cpu.vendor == Vendor::amd && nmi_watchdog) {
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
  survey_counters(survey);
  survey.meters = discover_meters("/sys", survey.cpu.vendor == Vendor::amd);
  survey.locked_down = kernel_locked_down();
  survey.nmi_watchdog = read_integer("/proc/sys/kernel/nmi_watchdog") == 1;
  survey.rivals = find_rivals();
  return survey;
}

Assessment assess(const Survey& survey, const DaemonConfig& config) { return Assessor(survey, config).run(); }

}  // namespace ecos::ctl
