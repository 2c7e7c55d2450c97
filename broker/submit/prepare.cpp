#include "ecos/broker/submit/prepare.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "ecos/base/time.hpp"
#include "ecos/broker/order/critical_path.hpp"
#include "ecos/broker/submit/transfers.hpp"

namespace ecos::broker {
namespace {

/// Enough to order a job's own tasks, and little beside the weights of a site's priorities.
constexpr double most_nice = 100;

/// Gives the site as a submission keeps it.
SubmissionSite meet_site(const SiteState& state, const std::string& id, SiteFacts& facts, Obstacles& obstacles) {
  const std::string& name = state.site.name;
  SubmissionSite site{state.slurm.value_or(std::vector<std::string>()), state.timeout, state.records};
  std::string home = "~";
  const auto refuse = [&](const std::string& text) {
    obstacles.add(0, name, fmt::format("site {} {}", quote(name), text));
  };
  if (!state.slurm) {
    refuse("has no Slurm to submit to; add slurm to it in the sites file");
  } else if (!state.site.unavailable.empty()) {
    refuse("cannot be used now: " + printable(state.site.unavailable));
  } else if (const auto answer = site.output_of(R"(cd || cd /; pwd; sbatch --help)", {})) {
    home = answer->substr(0, answer->find('\n'));
    facts.has_plugin = answer->find("--ecos-tag") != std::string::npos;
  } else {
    refuse("cannot run sbatch: " + answer.error().message);
  }
  if (!facts.has_plugin) {
    warn_of_submission(
        fmt::format("sbatch at {} has no ECOS plugin, so the options go as ECOS_* variables", quote(name)));
  }
  site.root = std::filesystem::path(state.work_dir.empty() ? home + "/ecos-jobs" : state.work_dir) / id;
  return site;
}

void ask_for_sockets(const PlacedReplica& placed, SiteFacts& facts, Obstacles& obstacles) {
  for (const criteria::Placement& placement : placed.allocation.placements) {
    if (placed.launch_of(placement).process_per != ProcessPer::socket || facts.sockets.contains(placement.node_type))
      continue;
    const SiteState& site = placed.site;
    const auto& members = site.details_of(type_of_placement(site, placement)).members;
    if (members.empty()) continue;
    const auto reply =
        run_at_site(site, {"scontrol", "-o", "show", "node", site.nodes[members.front()].name}, {}, site.timeout);
    for (const std::string_view word : words(reply ? std::string_view(reply->out) : "")) {
      const auto count = word.starts_with("Sockets=") ? to_integer(word.substr(8)) : std::nullopt;
      if (count > 0) facts.sockets.emplace(placement.node_type, *count);
    }
    if (facts.sockets.contains(placement.node_type)) continue;
    obstacles.add(placed.task.line, "sockets", "Slurm does not tell the nodes' sockets; give the processes per node");
  }
}

/// One for each replica, and no two alike.
std::vector<std::string> replica_folder_names(std::span<const Replica> replicas) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const Replica& replica : replicas) {
    std::string name = plain_file_name(replica.id);
    if (!taken.insert(name).second) name += fmt::format("+{}", names.size());
    names.push_back(std::move(name));
  }
  return names;
}

SubmittedTask prepare_task(const PlacedReplica& placed, const std::string& root, const std::string& folder,
                           std::size_t position, Obstacles& obstacles) {
  const criteria::Allocation& allocation = placed.allocation;
  const bool in_place = placed.job.format == JobFormat::sbatch && placed.site.slurm && placed.site.slurm->empty();
  SubmittedTask task{.id = placed.replica.id,
                     .site = placed.site.site.name,
                     .placement = describe_placements(allocation),
                     .folder = in_place ? std::filesystem::current_path().string() : root + '/' + folder,
                     .control = fmt::format("{}/.ecos/{}", root, position),
                     .walltime_s = placed.walltime(),
                     .elements = array_elements(placed.task.array),
                     .predicted_time_s = allocation.run};
  if (allocation.energy) task.predicted_energy_j = allocation.energy->energy;
  double platform = 0;
  std::int64_t nodes = 0;
  for (const criteria::Placement& placement : allocation.placements) {
    nodes += placement.nodes;
    platform += type_of_placement(placed.site, placement).platform_power.si() * static_cast<double>(placement.nodes);
  }
  task.platform_w = watts(platform / static_cast<double>(nodes));
  task.command = sbatch_command(placed, in_place ? task.control : fmt::format("../.ecos/{}", position));
  task.script = batch_script(placed, task);
  list_transfers(placed, task, obstacles);
  if (!placed.task.array.empty() && allocation.placements.size() > 1) {
    obstacles.add(placed.task.line, "array", "Slurm has no arrays of heterogeneous jobs; use a sweep");
  }
  return task;
}

}  // namespace

Result<PreparedSubmission> prepare_submission(const Job& job, const std::string& id, Knowledge& knowledge,
                                              const ChoiceOptions& choice) {
  const std::vector<Replica> replicas = ECOS_TRY(expand_job(job, id));
  Obstacles obstacles;
  for (const JobTask& task : job.tasks) obstacles.add_task(job, task);
  auto found = place_replicas(job, replicas, knowledge, choice);
  for (const std::string& line : found ? std::vector<std::string>() : obstacles.lines(job)) warn_of_submission(line);
  const auto allocations = ECOS_TRY(std::move(found));
  std::vector<double> durations;
  std::vector<std::vector<std::size_t>> parents;
  for (std::size_t i = 0; i < replicas.size(); ++i) {
    durations.push_back(std::max(allocations[i].run.value_or(nominal_run).count(), 1.0));
    parents.push_back(replicas[i].parents);
  }
  const std::vector<double> remaining = remaining_paths(durations, parents);
  const double longest = remaining.empty() ? 1 : std::ranges::max(remaining);
  const std::vector<std::string> folders = replica_folder_names(replicas);

  Submission submission{.id = id, .name = job.name, .submitted = date_now()};
  std::map<std::string, SiteFacts> facts;
  std::vector<std::size_t> positions(replicas.size());
  for (const std::size_t index : critical_order(durations, parents)) {
    const Replica& replica = replicas[index];
    const JobTask& task = job.tasks[replica.source];
    const std::string& name = allocations[index].placements.front().site;
    const SiteState& site = knowledge.state_of(name);
    if (!submission.sites.contains(name)) submission.sites[name] = meet_site(site, id, facts[name], obstacles);
    const PlacedReplica placed{job,
                               task,
                               replica,
                               allocations[index],
                               site,
                               facts[name],
                               choice.application.value_or(task.application),
                               static_cast<int>(std::lround(most_nice * (1 - remaining[index] / longest)))};
    ask_for_sockets(placed, facts[name], obstacles);
    positions[index] = submission.tasks.size();
    submission.tasks.push_back(
        prepare_task(placed, submission.sites[name].root, folders[replica.folder], positions[index], obstacles));
    for (const std::size_t parent : replica.parents) submission.tasks.back().parents.push_back(positions[parent]);
  }
  return PreparedSubmission{std::move(submission), obstacles.lines(job)};
}

}  // namespace ecos::broker
