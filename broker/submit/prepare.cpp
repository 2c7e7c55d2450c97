#include "ecos/broker/submit/prepare.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "ecos/base/time.hpp"
#include "ecos/broker/order/critical_path.hpp"
#include "ecos/broker/slurm/values.hpp"
#include "ecos/broker/submit/transfers.hpp"

namespace ecos::broker {
namespace {

/// Enough to order a job's own tasks, and little beside the weights of a site's priorities.
constexpr double most_nice = 100;

/// Gives the site as a submission keeps it.
SubmissionSite meet_site(const SiteState& state, const std::string& id, Obstacles& obstacles) {
  const std::string& name = state.site.name;
  const auto refuse = [&](const std::string& text) {
    obstacles.add(0, name, fmt::format("site {} {}", quote(name), text));
  };
  if (!state.slurm) {
    refuse("has no Slurm to submit to; add slurm to it in the sites file");
  } else if (!state.site.unavailable.empty()) {
    refuse("cannot be used now: " + printable(state.site.unavailable));
  } else if (!state.survey.has_plugin) {
    refuse("cannot run sbatch; check that a login there finds it");
  } else if (!*state.survey.has_plugin) {
    warn_of_submission(
        fmt::format("sbatch at {} has no ECOS plugin, so its options go as ECOS_* variables", quote(name)));
  }
  const std::filesystem::path work(state.work_dir.empty() ? state.survey.home + "/ecos-jobs" : state.work_dir);
  return {state.slurm.value_or(Words()), state.timeout, state.records, work / id};
}

/// The script has its own name at the site, which is the job's by default, and by which it can submit itself again.
void take_script_as_written(const PlacedReplica& placed, bool local, SubmittedTask& task) {
  const Job& job = placed.job;
  const std::filesystem::path own = std::filesystem::absolute(job.path);
  task.as_written = true;
  task.script = placed.task.as_written->text_for(placed.site.survey);
  std::error_code ignored;
  task.in_place = local && !job.mended && task.script == placed.task.as_written->text &&
                  is_regular_file(own, ignored) && !own.string().starts_with("/dev/");
  task.own_path =
      task.in_place ? own : std::filesystem::path(local ? task.control + "/own" : task.folder) / own.filename();
  if (!local) task.subfolders = placed.task.as_written->components.front().stream_folders();
  if (local) task.prepared = std::chrono::floor<std::chrono::seconds>(date_now());
  if (job.mended) {
    warn_of_submission(
        fmt::format("{}: sbatch would refuse the file as it is saved, so it gets a copy in UTF-8, with a #! line "
                    "first, and with plain line ends and spaces",
                    printable(job.path)));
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
                           const std::string& control, Obstacles& obstacles) {
  const criteria::Allocation& allocation = placed.allocation;
  const bool local = placed.job.format == JobFormat::sbatch && !placed.job.in_memory && placed.site.slurm &&
                     placed.site.slurm->empty();
  SubmittedTask task{.id = placed.replica.id,
                     .site = placed.site.site.name,
                     .placement = describe_placements(allocation),
                     .folder = local ? std::filesystem::current_path().string() : root + '/' + folder,
                     .control = fmt::format("{}/.ecos/{}", root, control),
                     .walltime_s = placed.walltime(),
                     .elements = slurm::array_elements(placed.array),
                     .predicted_time_s = allocation.run};
  if (allocation.energy) task.predicted_energy_j = allocation.energy->energy;
  double platform = 0;
  std::int64_t nodes = 0;
  for (const criteria::Placement& placement : allocation.placements) {
    nodes += placement.nodes;
    platform += type_of_placement(placed.site, placement).platform_power.si() * static_cast<double>(placement.nodes);
  }
  task.platform_w = watts(platform / static_cast<double>(nodes));
  task.command = sbatch_command(placed, task);
  if (placed.task.as_written) take_script_as_written(placed, local, task);
  if (!placed.task.as_written) task.script = batch_script(placed, task);
  if (root.find('\\') != std::string::npos && !placed.array.empty() && !placed.task.as_written)
    obstacles.add(placed.task.line, "backslash",
                  "Slurm cannot name an array's output in a folder with a backslash; choose another work_dir");
  list_transfers(placed, task, obstacles);
  if (!placed.task.array.empty() && allocation.placements.size() > 1) {
    obstacles.add(placed.task.line, "array", "Slurm has no arrays of heterogeneous jobs; use a sweep");
  }
  return task;
}

/// What an earlier try leaves to each replica.
struct Inheritance {
  std::vector<const SubmittedTask*> twins;
  /// The sites of the replicas that are kept as they are, by index.
  std::map<std::size_t, std::string> kept;

  /// The elements of its array that need not run again.
  std::set<std::string> succeeded(const Replica& replica, std::size_t index) const {
    const bool same_input =
        std::ranges::all_of(replica.parents, [&](std::size_t parent) { return kept.contains(parent); });
    return twins[index] != nullptr && same_input ? twins[index]->succeeded : std::set<std::string>();
  }
};

Result<Inheritance> inherit(std::span<const Replica> replicas, std::span<const std::vector<std::size_t>> parents,
                            const Submission* earlier) {
  Inheritance inherited{std::vector<const SubmittedTask*>(replicas.size())};
  if (earlier == nullptr) return inherited;
  std::map<std::string_view, const SubmittedTask*> unclaimed;
  for (const SubmittedTask& task : earlier->tasks) unclaimed[task.id] = &task;
  for (const std::size_t index : critical_order(std::vector<double>(replicas.size()), parents)) {
    const auto found = unclaimed.find(replicas[index].id);
    if (found == unclaimed.end()) continue;
    const SubmittedTask& twin = *(inherited.twins[index] = found->second);
    const auto is_kept = [&](std::size_t parent) { return inherited.kept.contains(parent); };
    if ((!twin.completed() && !twin.active()) || !std::ranges::all_of(parents[index], is_kept)) continue;
    inherited.kept[index] = twin.site;
    unclaimed.erase(found);
  }
  for (const auto& [id, task] : unclaimed) {
    if (task->active())
      return fail("task {} of {} is still queued, and would run twice; wait for its end, or cancel it", quote(id),
                  earlier->id);
  }
  return inherited;
}

}  // namespace

std::pair<std::string, std::string> origin_of(const Job& job) {
  std::error_code ignored;
  return {std::filesystem::weakly_canonical(std::filesystem::absolute(job.path), ignored),
          job.format == JobFormat::sbatch ? std::filesystem::current_path() : ""};
}

Result<PreparedSubmission> prepare_submission(const Job& job, const std::string& id, Knowledge& knowledge,
                                              const ChoiceOptions& choice, const Submission* earlier) {
  const std::vector<Replica> replicas = ECOS_TRY(expand_job(job, id));
  std::vector<std::vector<std::size_t>> parents;
  for (const Replica& replica : replicas) parents.push_back(replica.parents);
  const Inheritance inherited = ECOS_TRY(inherit(replicas, parents, earlier));
  Obstacles obstacles;
  for (const JobTask& task : job.tasks) obstacles.add_task(job, task);
  auto found = place_replicas(job, replicas, knowledge, choice, inherited.kept);
  for (const std::string& line : found ? std::vector<std::string>() : obstacles.lines(job)) warn_of_submission(line);
  const auto allocations = ECOS_TRY(std::move(found));
  std::vector<double> durations;
  for (const criteria::Allocation& allocation : allocations)
    durations.push_back(std::max(allocation.run.value_or(nominal_run).count(), 1.0));
  const std::vector<double> remaining = remaining_paths(durations, parents);
  const double longest = remaining.empty() ? 1 : std::ranges::max(remaining);
  const std::vector<std::string> folders = replica_folder_names(replicas);

  Submission submission{.id = id, .name = job.name, .submitted = date_now()};
  std::tie(submission.source, submission.submitted_in) = origin_of(job);
  if (earlier != nullptr)
    std::tie(submission.submitted, submission.resumed) = std::pair(earlier->submitted, earlier->resumed + 1);
  std::vector<std::size_t> positions(replicas.size());
  for (const std::size_t index : critical_order(durations, parents)) {
    const Replica& replica = replicas[index];
    const JobTask& task = job.tasks[replica.source];
    const std::string& name = allocations[index].placements.front().site;
    const SiteState& site = knowledge.state_of(name);
    if (!submission.sites.contains(name)) submission.sites[name] = meet_site(site, id, obstacles);
    if (earlier != nullptr && earlier->sites.contains(name)) submission.sites[name].root = earlier->sites.at(name).root;
    positions[index] = submission.tasks.size();
    if (inherited.kept.contains(index)) {
      submission.tasks.emplace_back(*inherited.twins[index]).parents.clear();
    } else {
      const std::set<std::string> succeeded = inherited.succeeded(replica, index);
      const PlacedReplica placed{job,
                                 task,
                                 replica,
                                 allocations[index],
                                 site,
                                 choice.application.value_or(task.application),
                                 static_cast<int>(std::lround(most_nice * (1 - remaining[index] / longest))),
                                 succeeded.empty() ? task.array : slurm::array_without(task.array, succeeded)};
      const std::string control =
          fmt::format("{}{}", positions[index], earlier != nullptr ? fmt::format("-{}", submission.resumed) : "");
      submission.tasks
          .emplace_back(prepare_task(placed, submission.sites[name].root, folders[replica.folder], control, obstacles))
          .succeeded = succeeded;
    }
    for (const std::size_t parent : replica.parents) submission.tasks.back().parents.push_back(positions[parent]);
  }
  return PreparedSubmission{std::move(submission), obstacles.lines(job)};
}

}  // namespace ecos::broker
