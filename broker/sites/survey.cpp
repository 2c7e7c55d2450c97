#include <algorithm>
#include <future>

#include "ecos/base/text.hpp"
#include "ecos/broker/sites/fill.hpp"
#include "ecos/config/daemon_config.hpp"

namespace ecos::broker {
namespace {

void check_downtime_types(const SiteState& state, std::vector<std::string>& warnings) {
  for (const criteria::Downtime& downtime : state.site.downtimes) {
    for (const std::string& name : downtime.node_types) {
      if (state.details.contains(name)) continue;
      warnings.push_back(fmt::format("a downtime names {}, which is none of its node types", quote(name)));
    }
  }
}

/// As ecosctl finds them, or else as the plugin does.
std::string shared_records_here(const SiteState& state) {
  const auto config = load_daemon_config(std::nullopt);
  if (config && config->jobs.shared_records) return *config->jobs.shared_records;
  return slurm::shared_records_of_plugin(state.survey.settings);
}

Result<> survey_slurm(SiteState& state, Seconds now, std::vector<std::string>& warnings) {
  state.survey = ECOS_TRY(slurm::survey(state.shell(), now, warnings));
  const std::string& cluster = state.survey.settings.cluster;
  if (state.implied) {
    if (!cluster.empty()) state.site.name = state.cluster = cluster;
    state.records = shared_records_here(state);
  }
  fill_node_types(state, state.survey.partitions, warnings);
  if (state.site.node_types.empty()) return fail("scontrol shows no partition with nodes");
  check_downtime_types(state, warnings);
  fill_availability(state, state.survey.reservations.value_or(std::vector<slurm::Reservation>()), now);
  if (!cluster.empty() && cluster != state.cluster) {
    warnings.push_back(fmt::format("Slurm calls this cluster {0}; set \"cluster: {0}\", so that its records are found",
                                   printable(cluster)));
  }
  return {};
}

std::vector<std::string> survey_one_site(SiteState& state, Seconds now) {
  std::vector<std::string> warnings;
  if (const Result<> asked = state.slurm ? survey_slurm(state, now, warnings) : Result<>(); !asked) {
    state.site.unavailable = asked.error().message;
    if (state.implied)
      return {fmt::format("this machine is no site, for {}; run this on a login node, or give --sites",
                          state.site.unavailable)};
    return {fmt::format("{} is left out: {}", printable(state.site.name), state.site.unavailable)};
  }
  if (const Result<> asked = state.prometheus.empty() ? Result<>() : fill_busy_power(state); !asked) {
    warnings.push_back(fmt::format("no power from its Prometheus: {}; check the address", asked.error().message));
  }
  for (std::string& warning : warnings) warning = fmt::format("{}: {}", printable(state.site.name), warning);
  return warnings;
}

}  // namespace

std::vector<std::string> survey_sites(std::vector<SiteState>& sites, Seconds now) {
  std::vector<std::future<std::vector<std::string>>> surveys;
  for (SiteState& state : sites) {
    if (!state.slurm && state.prometheus.empty()) continue;
    surveys.push_back(std::async(std::launch::async, survey_one_site, std::ref(state), now));
  }
  std::vector<std::string> warnings;
  for (auto& survey : surveys) std::ranges::move(survey.get(), std::back_inserter(warnings));
  return warnings;
}

Result<> survey_aloud(std::vector<SiteState>& sites, Seconds now) {
  const std::vector<std::string> warnings = survey_sites(sites, now);
  if (sites.front().implied && !sites.front().is_live()) return bad_input("{}", warnings.front());
  for (const std::string& warning : warnings) fmt::print(stderr, "ecos-broker: {}\n", warning);
  return {};
}

}  // namespace ecos::broker
