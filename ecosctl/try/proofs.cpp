#include "ecos/ecosctl/try/proofs.hpp"

#include <algorithm>
#include <functional>

namespace ecos::ctl {
namespace {

/// What a count should come to in one kernel, on every CPU that has counters.
struct Expectation {
  std::string_view unit;
  const Stage& stage;
  std::function<double(const ThreadSample& counts, double operations)> figure;
  double least = 0;
  double most = 0;
};

auto per_operation(double ThreadSample::* count) {
  return [count](const ThreadSample& counts, double operations) { return counts.*count / operations; };
}

double rate_of(const Stage& stage, const CpuSet& cpus) {
  double rate = 0;
  for (const Cpu cpu : cpus) rate += stage.operations[cpu];
  return rate;
}

class Judge {
 public:
  Judge(const Experiment& experiment, const Survey& survey, const DaemonConfig& config)
      : experiment_(experiment), survey_(survey), config_(config) {}

  std::vector<Proof> run() {
    if (counters()) events();
    knob("core_clock", Knob::core, experiment_.add, 0.1);
    cap_delay();
    knob("uncore", Knob::uncore, experiment_.chase, 0.02);
    add("restore", experiment_.restore_errors.empty(),
        experiment_.restore_errors.empty() ? "the limits are as they were found" : "a limit could not be put back",
        "run ecosctl restore; a reboot clears it");
    meters();
    return proofs_;
  }

 private:
  void add(std::string id, bool passed, std::string detail, std::string_view remedy) {
    proofs_.push_back({std::move(id), passed ? Outcome::passed : Outcome::failed, std::move(detail),
                       std::string(passed ? "" : remedy)});
  }
  void skip(std::string id, std::string_view why) {
    proofs_.push_back({std::move(id), Outcome::skipped, std::string(why)});
  }

  bool counters() {
    if (survey_.counters_off) {
      skip("counters", "the config says counters: off");
      return false;
    }
    const CpuSet all = survey_.topology.cpus();
    for (const Cpu cpu : all) {
      if (experiment_.add.before.counts[cpu].valid && experiment_.chase.before.counts[cpu].valid) counted_.add(cpu);
    }
    add("counters", counted_ == all || (survey_.hybrid && !counted_.empty()),
        fmt::format("source {}: {} of {} CPUs count", experiment_.source, counted_.size(), all.size()),
        "see the findings of ecosctl check, and stop other tools that count");
    return !counted_.empty();
  }

  void event(std::string id, std::initializer_list<Expectation> expectations, std::string_view remedy) {
    std::vector<std::string> details;
    bool passed = true;
    for (const Expectation& expected : expectations) {
      std::vector<double> figures;
      for (const Cpu cpu : counted_) {
        if (expected.stage.counts[cpu].valid)
          figures.push_back(expected.figure(expected.stage.counts[cpu], expected.stage.operations[cpu]));
      }
      const auto [least, most] = std::ranges::minmax(figures);
      passed = passed && least >= expected.least && most <= expected.most;
      details.push_back(fmt::format("{:.2f} to {:.2f} {} (expected {} to {})", least, most, expected.unit,
                                    expected.least, expected.most));
    }
    add(std::move(id), passed, join(details, "; "), remedy);
  }

  void events() {
    const Stage& sums = experiment_.add.before;
    const Stage& loads = experiment_.chase.before;
    const auto busy = [](const ThreadSample& counts, double) { return counts.busy.count(); };
    const auto stalled = [](const ThreadSample& counts, double) { return counts.stall_ratio(); };
    const std::string_view other_source = "try the other source under counters in the config, and send us the file";
    event("cycles", {{"cycles an addition", sums, per_operation(&ThreadSample::cycles), 1.5, 12}}, other_source);
    event("running_time", {{"of the time under load", sums, busy, 0.9, 1.1}}, other_source);
    event("instructions",
          {{"an addition", sums, per_operation(&ThreadSample::instructions), 1, 6},
           {"a load", loads, per_operation(&ThreadSample::instructions), 1, 6}},
          other_source);
    event("stalls",
          {{"of the cycles in additions", sums, stalled, 0, 0.1},
           {"in loads", loads, stalled, survey_.events->proxy ? 0.2 : 0.5, 1}},
          "name an event that works on this CPU under events.stalls in the config");
    if (survey_.events->misses) {
      event("misses",
            {{"an addition", sums, per_operation(&ThreadSample::misses), 0, 0.01},
             {"a load", loads, per_operation(&ThreadSample::misses), 0.3, 3}},
            "name an event that works on this CPU under events.misses in the config");
    } else {
      skip("misses", "no event is known");
    }
    if (survey_.flops_obstacle(config_.counters)) {
      skip("flops", "they are not counted here");
      return;
    }
    event("flops",
          {{"an addition", sums, per_operation(&ThreadSample::flops), 0.8, 1.25},
           {"a load", loads, per_operation(&ThreadSample::flops), 0, 0.05}},
          "name an event that works under events.flops in the config, or set events.count_flops: false");
  }

  /// Goes by the kernel's own speed, so it needs no counters. The lowest step must slow it by `least_drop`.
  void knob(std::string id, Knob knob, const KnobStages& stages, double least_drop) {
    CpuSet all;
    CpuSet unmoved;
    CpuSet not_back;
    for (const ClockDomain& domain : experiment_.domains) {
      if (domain.knob != knob) continue;
      const double capped = rate_of(stages.capped, domain.cpus) / rate_of(stages.before, domain.cpus);
      const double after = rate_of(stages.after, domain.cpus) / rate_of(stages.before, domain.cpus);
      const bool moved = capped < 1 - std::min(least_drop, (1 - domain.steps.back() / domain.baseline) / 3);
      all.add(domain.cpus);
      if (!moved) unmoved.add(domain.cpus);
      if (moved && after < 1 - (1 - capped) / 3) not_back.add(domain.cpus);
    }
    if (all.empty() && knob == Knob::uncore) {
      skip(std::move(id), survey_.uncores.empty() ? survey_.no_uncore_cause() : "the site has pinned it");
    } else if (all.empty()) {
      add(std::move(id), false, "no clock can be capped", "see the findings of ecosctl check");
    } else {
      const auto speed = [&](const Stage& stage) {
        return show_percent(rate_of(stage, all) / rate_of(stages.before, all), 0);
      };
      std::string detail =
          fmt::format("speed {} at the lowest step, {} after it", speed(stages.capped), speed(stages.after));
      if (!unmoved.empty()) detail += fmt::format("; CPUs {} did not slow down", unmoved.to_string());
      if (!not_back.empty()) detail += fmt::format("; CPUs {} did not come back", not_back.to_string());
      add(std::move(id), unmoved.empty() && not_back.empty(), detail,
          knob == Knob::core ? "let the operating system control P-states in the firmware, and stop rival writers"
                             : "enable uncore frequency scaling in the firmware settings, or set uncore: off");
    }
  }

  void cap_delay() {
    if (!experiment_.cap_delay) {
      skip("cap_delay", "no cap slowed the work enough to be timed");
      return;
    }
    add("cap_delay", *experiment_.cap_delay <= config_.interval,
        fmt::format("a cap takes effect after {:.0f} ms; the interval is {}", experiment_.cap_delay->count() * 1e3,
                    show(config_.interval)),
        "ECOS saves less with such late caps; set interval above the delay");
  }

  void meters() {
    if (experiment_.idle.power.empty())
      add("meters", false, "no energy meter was found", "see the findings of ecosctl check");
    for (const auto& [name, idle] : experiment_.idle.power) {
      const auto loaded = std::max(experiment_.add.before.power.at(name), experiment_.chase.before.power.at(name));
      std::string id = "meter_" + name;
      std::ranges::replace(id, ' ', '_');
      add(std::move(id), idle > Power() && loaded > *idle * 1.02,
          fmt::format("{} idle, {} under load", show(idle), show(loaded)),
          "do not bill by this meter; see the kernel log and the firmware's power settings");
    }
  }

  const Experiment& experiment_;
  const Survey& survey_;
  const DaemonConfig& config_;
  CpuSet counted_;
  std::vector<Proof> proofs_;
};

}  // namespace

std::vector<Proof> judge(const Experiment& experiment, const Survey& survey, const DaemonConfig& config) {
  return Judge(experiment, survey, config).run();
}

}  // namespace ecos::ctl
