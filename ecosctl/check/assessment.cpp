#include "ecos/ecosctl/check/assessment.hpp"

#include <unistd.h>

#include <algorithm>

#include "ecos/counters/energy/meters.hpp"
#include "ecos/counters/source.hpp"

namespace ecos::ctl {
namespace {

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
    if (const auto finding = survey_.slurm ? survey_.slurm->finding() : std::nullopt) findings_.push_back(*finding);
    std::ranges::stable_sort(findings_, std::greater(), &Fault::severity);
    if (counts && caps) return {Verdict::control, findings_};
    return {counts || meters ? Verdict::observe : Verdict::unsupported, findings_};
  }

 private:
  void add(bool applies, Fault finding) {
    if (applies) findings_.push_back(std::move(finding));
  }

  bool counters() {
    const auto source = survey_.counters();
    if (survey_.counters_off) {
      findings_.push_back({"counters_off", Severity::note,
                           "no counter is touched, so nothing is saved; energy, records and the power limit work",
                           "to save energy, set counters: auto"});
      return false;
    }
    if (!survey_.events) {
      findings_.push_back(no_stall_event(survey_.cpu));
      return false;
    }
    if (!source) findings_.push_back(no_counter_source(survey_.sources.reason()));
    add(!source && ::geteuid() != 0,
        {"not_root", Severity::warning, "this check did not run as root, which counters need",
         "run: sudo ecosctl check"});
    add(source == "perf" && config_.counters.source == CounterChoice::automatic,
        {"perf_fallback", Severity::note, "perf is used in place of " + survey_.sources.reason(),
         "none; perf_event_open counts the same events"});
    add(survey_.locked_down,
        {"lockdown", Severity::note, "the kernel is locked down, which forbids LIKWID's register writes",
         "none; keep counters: auto or perf"});
    add(source != "perf" && survey_.sources.nmi_watchdog,
        {"nmi_watchdog", Severity::warning, "the NMI watchdog holds a counter that LIKWID needs too",
         "set the sysctl kernel.nmi_watchdog=0, or count through perf"});
    add(source == "likwid" && survey_.sources.likwid_harm && !survey_.sources.nmi_watchdog,
        {"likwid_harms", Severity::warning, "the config names LIKWID, but " + survey_.sources.likwid_harm.value_or(""),
         "set counters: auto"});
    add(survey_.idle_polls, {"idle_poll", Severity::note, "with idle=poll, an idle CPU runs at full power",
                             "none; ECOS takes idle time from the kernel. Booting without it saves much energy"});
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
    // Left alone, it is the slowest clock's share of the fastest.
    const CpufreqPolicy& first = survey_.policies.front();
    const std::int64_t percent = survey_.min_perf_pct.value_or(0);
    add(static_cast<double>(percent) > first.slowest / first.top * 100 + 5,
        {"min_perf_pct", Severity::warning,
         fmt::format(
             "min_perf_pct is {}, as tuned's profiles set it, which keeps clocks up and can leave no room for a cap",
             percent),
         "set min_perf_pct=0 under [cpu] in the tuned profile, or write 0 to "
         "/sys/devices/system/cpu/intel_pstate/min_perf_pct"});
    add(survey_.turbo_off, {"turbo_off", Severity::note, "turbo is off, so there is less to save", "none"});
    return room;
  }

  bool energy() {
    const bool metered = std::ranges::any_of(survey_.meters, [](const Meter& meter) { return meter.card.empty(); });
    add(!metered, no_energy_meter(survey_.cpu));
    add(!survey_.silent_meters.empty(), silent_meters(survey_.silent_meters));
    const bool whole_node =
        std::ranges::find(survey_.meters, EnergyDomain::node, &Meter::domain) != survey_.meters.end();
    add(metered && !whole_node && !config_.governor.platform_power,
        {"no_node_meter", Severity::note, "no meter covers the whole node, so 50 W a socket is assumed for the rest",
         "set platform_power if you know better"});
    return metered;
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

Assessment assess(const Survey& survey, const DaemonConfig& config) { return Assessor(survey, config).run(); }

}  // namespace ecos::ctl
