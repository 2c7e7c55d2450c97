#include "ecos/ecosd/metrics/health.hpp"

#include <map>

namespace ecos {
namespace {

/// Counts the CPUs of one knob's domains.
void write_reasons(MetricPage& page, const Node& node, Knob knob, std::string_view reasons, std::string_view troubles) {
  std::array<double, reason_count> by_reason{};
  std::array<double, trouble_names.list.size()> by_trouble{};
  for (std::size_t domain = 0; domain < node.clocks.domains().size(); ++domain) {
    if (node.clocks.domains()[domain].knob != knob) continue;
    const auto cpus = static_cast<double>(node.clocks.domains()[domain].cpus.size());
    by_reason.at(static_cast<std::size_t>(node.governor.last_decision().reasons[domain])) += cpus;
    by_trouble.at(static_cast<std::size_t>(node.clocks.trouble(domain))) += cpus;
  }
  for (std::size_t i = 0; i < by_reason.size(); ++i) {
    // Most reasons never hold for an uncore.
    if (knob == Knob::core || by_reason.at(i) > 0)
      page.add(reasons, {std::string(name_of(static_cast<Reason>(i)))}, by_reason.at(i));
  }
  for (std::size_t i = 1; i < by_trouble.size(); ++i)
    page.add(troubles, {std::string(trouble_names.list.at(i))}, by_trouble.at(i));
}

}  // namespace

void write_health(MetricPage& page, const Node& node) {
  std::map<std::string, bool> sources{{"cpufreq", node.clocks.has(Knob::core)}};
  if (!node.counters.keeper().off()) sources["counters"] = node.counters.counting();
  for (const EnergyReading& reading : node.counters.meters().readings()) {
    // One that has never moved is no meter, and must not raise an alarm for those that work.
    if (reading.silent && reading.total == Energy()) continue;
    bool& up = sources.emplace(reading.source, true).first->second;
    up = up && reading.up;
  }
  for (const auto& [source, up] : sources) page.add("ecos_source_up", {source}, up ? 1 : 0);
  page.add("ecos_counters_lent", {}, node.counters.keeper().stepped_aside() ? 1 : 0);
  page.add("ecos_flops_counted", {}, node.counters.counts_flops() ? 1 : 0);
  page.add("ecos_cap_write_errors_total", {}, static_cast<double>(node.clocks.write_errors()));
  write_reasons(page, node, Knob::core, "ecos_cpus", "ecos_troubled_cpus");
  if (node.clocks.has(Knob::uncore))
    write_reasons(page, node, Knob::uncore, "ecos_uncore_cpus", "ecos_uncore_troubled_cpus");
}

void write_power_limit(MetricPage& page, const std::optional<PowerLimitStatus>& limit) {
  if (!limit || !limit->limit_w) return;
  page.add("ecos_power_limit_watts", {}, limit->limit_w->si());
  for (const std::string_view state : limit_state_names) {
    if (state != "none") page.add("ecos_power_limit_state", {std::string(state)}, state == limit->state ? 1 : 0);
  }
}

}  // namespace ecos
