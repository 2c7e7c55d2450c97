#include "ecos/broker/health/health.hpp"

#include <algorithm>
#include <future>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"
#include "ecos/broker/sites/sites.hpp"
#include "ecos/broker/slurm/running/test_job.hpp"
#include "ecos/output/probe.hpp"

namespace ecos::broker {
namespace {

/// Of a site's nodes. A few are always under repair.
constexpr double most_share_down = 0.25;

void judge_site(const SiteState& site, Probe& probe) {
  const std::string& name = site.site.name;
  const auto note = [&](Health health, const std::string& text) {
    probe.note(health, name, fmt::format("{}: {}", name, text));
  };
  if (!site.slurm) {
    note(Health::ok, "has no Slurm to ask");
    return;
  }
  probe.measure(name + "_up", site.is_live() ? 1 : 0, "", ";1:;0;1");
  if (!site.is_live()) {
    note(Health::critical, site.site.unavailable);
    return;
  }
  const std::vector<slurm::Node>& nodes = site.survey.nodes;
  const auto up = std::ranges::count(nodes, slurm::NodeHealth::up, &slurm::Node::health);
  const auto planned = std::ranges::count_if(nodes, &slurm::Node::in_maintenance);
  const bool open =
      std::ranges::any_of(site.site.node_types, [](const criteria::NodeType& type) { return type.nodes > 0; });
  const std::string count = fmt::format("{} of {} nodes up{}", up, nodes.size(),
                                        planned > 0 ? fmt::format(", {} in maintenance", planned) : "");
  if (!open && planned == 0) {
    note(Health::critical, "no partition can start a job; " + count);
  } else {
    note(static_cast<double>(std::ssize(nodes) - up) > most_share_down * static_cast<double>(nodes.size())
             ? Health::warning
             : Health::ok,
         count);
  }
  if (!site.survey.has_plugin) note(Health::critical, "sbatch does not run");
  probe.measure(name + "_nodes_up", static_cast<double>(up), "", fmt::format(";;0;{}", nodes.size()));
  const auto& queue = site.survey.queue;
  probe.measure(name + "_waiting_jobs",
                queue ? std::optional<double>(std::ranges::count(*queue, std::optional<Seconds>(), &QueueJob::start))
                      : std::nullopt,
                "", ";;0");
}

Result<slurm::TestJob> send_test_job(const SiteState& site, Seconds patience) {
  slurm::Request request{.account = site.account};
  const criteria::Site ordinary = site.ordinary_site();
  const auto best = std::ranges::max_element(ordinary.node_types, {}, [&](const criteria::NodeType& type) {
    return std::pair(type.nodes > 0, site.is_default(type));
  });
  if (best != ordinary.node_types.end()) site.aim_at(*best, {}, request);
  return slurm::run_test_job(site.shell(), request, patience);
}

void judge_test_job(const std::string& site, const Result<slurm::TestJob>& job, Probe& probe) {
  const auto note = [&](Health health, const std::string& text) {
    probe.note(health, site, fmt::format("{}: the test job {}", site, text));
  };
  if (!job) {
    note(Health::critical, "is not taken: " + job.error().message);
  } else if (job->outcome == slurm::TestJob::Outcome::succeeded) {
    note(Health::ok, "has run");
  } else if (job->outcome == slurm::TestJob::Outcome::waited) {
    // A long queue is a busy site, and no failure.
    note(Health::ok, fmt::format("was still queued ({}), and is withdrawn", job->detail));
  } else {
    note(job->outcome == slurm::TestJob::Outcome::failed ? Health::critical : Health::warning,
         "has not succeeded: " + job->detail);
  }
  probe.measure(
      site + "_test_job",
      job && job->outcome == slurm::TestJob::Outcome::succeeded ? std::optional(job->took.count()) : std::nullopt, "s",
      ";;0");
}

Result<> probe_sites(const HealthOptions& options, Probe& probe) {
  std::vector<SiteState> sites = ECOS_TRY(load_sites(options.sites));
  ECOS_TRY(keep_named_sites(sites, options.only));
  const Words warnings = survey_sites(sites, date_now());
  std::vector<std::future<Result<slurm::TestJob>>> jobs(sites.size());
  for (std::size_t i = 0; i < sites.size(); ++i) {
    judge_site(sites[i], probe);
    if (options.test_job && sites[i].is_live())
      jobs[i] = std::async(std::launch::async, send_test_job, std::cref(sites[i]), options.patience);
    const std::string start = printable(sites[i].site.name) + ": ";
    for (const std::string& warning : warnings) {
      // The name under which records are kept is the user's matter, and says nothing of the site.
      if (warning.starts_with(start) && warning.find("Slurm calls this cluster") == std::string::npos)
        probe.note(Health::warning, sites[i].site.name, warning);
    }
  }
  for (std::size_t i = 0; i < sites.size(); ++i) {
    if (jobs[i].valid()) judge_test_job(sites[i].site.name, jobs[i].get(), probe);
  }
  return {};
}

}  // namespace

int run_health(const HealthOptions& options) {
  Probe probe("ECOS BROKER");
  if (const Result<> probed = probe_sites(options, probe); !probed)
    probe.note(Health::unknown, "sites", probed.error().message);
  return probe.print(options.json);
}

}  // namespace ecos::broker
