#include <algorithm>
#include <map>
#include <set>

#include "ecos/counters/energy/meters.hpp"
#include "ecos/ecosctl/check/description.hpp"
#include "ecos/ecosctl/commands.hpp"

namespace ecos::ctl {
namespace {

/// Domains that have the same clocks.
struct ClockKind {
  CpuSet cpus;
  std::size_t domains = 0;
  const ClockDomain* example = nullptr;
  const CpufreqPolicy* policy = nullptr;
};

std::vector<ClockKind> clock_kinds(const Survey& survey) {
  std::vector<ClockKind> kinds;
  for (std::size_t i = 0; i < survey.layout.domains.size(); ++i) {
    const ClockDomain& domain = survey.layout.domains[i];
    auto kind = std::ranges::find_if(kinds, [&](const ClockKind& each) {
      return each.example->baseline == domain.baseline && each.example->steps == domain.steps;
    });
    if (kind == kinds.end())
      kind = kinds.insert(kind, {{}, 0, &domain, &survey.policies[survey.layout.limits[i].front()]});
    kind->cpus.add(domain.cpus);
    ++kind->domains;
  }
  return kinds;
}

std::size_t count_sockets(const Topology& topology) {
  std::set<std::size_t> sockets;
  for (const Core& core : topology.cores) sockets.insert(core.socket);
  return sockets.size();
}

std::string describe(const Event& event) {
  const std::string code =
      fmt::format("code {:#x}, umask {:#x}, cmask {}", event.code.code, event.code.umask, event.code.cmask);
  return event.pfm.empty() ? code : fmt::format("{} ({})", event.pfm, code);
}

std::optional<std::string> describe_flops(const Microarchitecture& events) {
  std::vector<std::string> parts;
  for (const Event& event : events.flops) parts.push_back(describe(event));
  return parts.empty() ? std::nullopt : std::optional(join(parts, " + "));
}

void print_row(std::string_view label, std::string_view text) { fmt::print("{:<10}{}\n", label, printable(text)); }

void print_clocks(const Survey& survey) {
  if (survey.policies.empty()) {
    print_row("Driver", "none");
    return;
  }
  const CpufreqPolicy& first = survey.policies.front();
  print_row("Driver", fmt::format("{}{}, governor {}; {} policies in {} clock domains", first.driver,
                                  survey.driver_mode ? fmt::format(" ({})", *survey.driver_mode) : "", first.governor,
                                  survey.policies.size(), survey.layout.domains.size()));
  std::string_view label = "Clocks";
  for (const ClockKind& kind : clock_kinds(survey)) {
    const auto& steps = kind.example->steps;
    const bool boost = !kind.policy->table.empty() && kind.policy->boosts && kind.example->baseline == kind.policy->top;
    print_row(std::exchange(label, ""),
              fmt::format("CPUs {}: full speed {}{}; {}", kind.cpus.to_string(), show(kind.example->baseline),
                          boost ? " plus turbo" : "",
                          steps.empty() ? "no caps"
                                        : fmt::format("{} caps from {} to {}", steps.size(), show(steps.front()),
                                                      show(steps.back()))));
  }
}

void print_uncores(const Survey& survey, const DaemonConfig& config) {
  if (survey.uncores.empty()) {
    print_row("Uncore", fmt::format("none: {}", survey.no_uncore_cause()));
    return;
  }
  print_row("Uncore", fmt::format("intel_uncore_frequency; {} in the config", uncore_names.of(config.uncore)));
  const bool may_be_capped = survey.daemon_runs && config.mode != Mode::observe && config.uncore;
  for (const UncoreUnit& unit : survey.uncores)
    print_row("", fmt::format("{}, CPUs {}: {} to {}{}", unit.name, unit.cpus.to_string(), show(unit.min),
                              show(unit.max), may_be_capped ? " now, under any cap of ecosd's" : ""));
}

void print_text(const Survey& survey, const Assessment& assessment, const DaemonConfig& config) {
  print_row("CPU", survey.cpu.name);
  print_row("Topology", fmt::format("sockets: {}, memory domains: {}, cores: {}, threads: {}",
                                    count_sockets(survey.topology), survey.topology.memory_domain_limit(),
                                    survey.topology.cores.size(), survey.topology.cpus().size()));
  print_clocks(survey);
  print_uncores(survey, config);
  print_row("Events", survey.events ? survey.events->name : "none known");
  if (survey.events) print_row("", "stalls: " + describe(survey.events->stalls));
  if (survey.events && survey.events->misses) print_row("", "misses: " + describe(*survey.events->misses));
  if (const auto flops = survey.events ? describe_flops(*survey.events) : std::nullopt)
    print_row("", "flops: " + *flops);
  print_row("Counters", fmt::format("{} ({})", survey.counters().value_or(survey.counters_off ? "off" : "none"),
                                    survey.counters_reason()));
  print_row("Flops", survey.flops_obstacle(config.counters) ? "not counted" : "counted");
  std::vector<std::string> meters;
  for (const Meter& meter : survey.meters) {
    const EnergyReading reading{meter.source, meter.domain, meter.socket, meter.card};
    meters.push_back(fmt::format("{} ({})", reading.name(), meter.source));
  }
  print_row("Energy", meters.empty() ? "none" : join(meters, ", "));
  print_row("Lockdown", survey.locked_down ? "on" : "off");
  print_row("Rivals", survey.rivals.empty() ? "none running" : join(survey.rivals, ", "));
  print_row("Slurm",
            survey.slurm ? fmt::format("in {}; {}", survey.slurm->prefix, survey.slurm->in_words()) : "none set up");

  constexpr std::array<std::string_view, 3> meanings{"ECOS can cap clocks here", "ECOS can report here, but not cap",
                                                     "ECOS can neither report nor cap here"};
  fmt::print("\nVerdict: {} ({})\n", verdict_names.of(assessment.verdict),
             meanings.at(static_cast<std::size_t>(assessment.verdict)));
  for (const Fault& finding : assessment.findings) {
    fmt::print("{}: {}\n  remedy: {}\n", severity_names.of(finding.severity), printable(finding.message),
               finding.remedy);
  }
}

}  // namespace

Json describe_as_json(const Survey& survey, const Assessment& assessment, const DaemonConfig& config) {
  Json json{{"verdict", verdict_names.of(assessment.verdict)},
            {"cpu", survey.cpu.name},
            {"threads", survey.topology.cpus().size()},
            {"cores", survey.topology.cores.size()},
            {"sockets", count_sockets(survey.topology)},
            {"memory_domains", survey.topology.memory_domain_limit()},
            {"hybrid", survey.hybrid},
            {"driver", nullptr},
            {"driver_mode", survey.driver_mode},
            {"policies", survey.policies.size()},
            {"clock_domains", survey.layout.domains.size()},
            {"counters", survey.counters_off ? "off" : survey.counters()},
            {"counters_reason", survey.counters_reason()},
            {"counts_flops", !survey.flops_obstacle(config.counters)},
            {"uncore", survey.uncores.empty() ? "none" : uncore_names.of(config.uncore)},
            {"events", nullptr},
            {"lockdown", survey.locked_down},
            {"rivals", survey.rivals},
            {"slurm_plugin", survey.slurm ? Json(plugin_state_names.of(survey.slurm->state)) : Json()}};
  for (const char* list : {"clocks", "uncores", "energy", "findings"}) json[list] = Json::array();
  if (!survey.policies.empty())
    json.update({{"driver", survey.policies.front().driver}, {"governor", survey.policies.front().governor}});
  for (const ClockKind& kind : clock_kinds(survey)) {
    json["clocks"].push_back({{"cpus", kind.cpus},
                              {"domains", kind.domains},
                              {"baseline_hz", kind.example->baseline},
                              {"steps_hz", kind.example->steps},
                              {"table", !kind.policy->table.empty()}});
  }
  for (const UncoreUnit& unit : survey.uncores) {
    json["uncores"].push_back({{"name", unit.name}, {"cpus", unit.cpus}, {"min_hz", unit.min}, {"max_hz", unit.max}});
  }
  if (survey.events) {
    json["events"] = {{"microarchitecture", survey.events->name},
                      {"stalls", describe(survey.events->stalls)},
                      {"proxy", survey.events->proxy},
                      {"misses", survey.events->misses ? Json(describe(*survey.events->misses)) : Json()},
                      {"flops", describe_flops(*survey.events)}};
  }
  for (const Meter& meter : survey.meters) {
    json["energy"].push_back({{"source", meter.source},
                              {"scope", energy_domain_names.of(meter.domain)},
                              {"socket", meter.socket},
                              {"path", meter.path}});
  }
  for (const Fault& finding : assessment.findings) {
    json["findings"].push_back({{"id", finding.id},
                                {"severity", severity_names.of(finding.severity)},
                                {"message", finding.message},
                                {"remedy", finding.remedy}});
  }
  return json;
}

Result<int> check(const Common& common) {
  const DaemonConfig config = ECOS_TRY(load_daemon_config(common.config_file));
  const Survey survey = ECOS_TRY(survey_machine(config));
  const Assessment assessment = assess(survey, config);
  if (common.json) print_json(describe_as_json(survey, assessment, config));
  if (!common.json) print_text(survey, assessment, config);
  return 0;
}

}  // namespace ecos::ctl
