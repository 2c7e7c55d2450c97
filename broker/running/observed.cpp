#include "ecos/broker/running/observed.hpp"

#include <algorithm>

#include "ecos/broker/submit/script.hpp"

namespace ecos::broker {
namespace {

/// Before this share, a job's start-up outweighs its pace.
constexpr double least_telling_progress = 0.02;

void add_power(ObservedJob& job, std::span<const JobView> views) {
  if (views.size() < job.details.nodes.size()) return;
  Power sum;
  Power platform;
  for (const JobView& view : views) {
    const JobRecord& record = view.record;
    if (!view.power_w.now && !(record.energy_j > Energy() && record.elapsed() > Seconds(0))) return;
    sum += view.power_w.now ? watts(*view.power_w.now) : *record.energy_j / record.elapsed();
    if (record.scope != "node")
      platform += (job.type != nullptr ? *job.type : criteria::NodeType()).platform_power * record.node_share();
  }
  job.power = sum;
  job.platform_power = platform;
}

Result<Checkpoint> checkpoint_of(const slurm::JobDetails& details, const Result<std::string>& script) {
  if (!details.is_batch) return fail("it is no batch job");
  if (details.is_component) return fail("it is a heterogeneous job");
  const std::optional<Checkpoint> declared = ECOS_TRY(read_checkpoint(ECOS_TRY(script)));
  if (!declared) return fail("it has not declared how it checkpoints; see \"#ECOS checkpoint\" in the manual");
  if (!details.may_requeue) return fail("it may not be requeued; submit it with --requeue");
  return *declared;
}

Result<Job> job_again(const ObservedJob& job, const std::string& script) {
  slurm::Options options = job.details.options;
  // The features by which the broker has chosen its node type must not hold it there.
  const std::string chosen = job.type != nullptr ? join(job.site->details_of(*job.type).features, "&") : "";
  std::string features = job.details.features;
  if (!chosen.empty() && (features == chosen || features.starts_with(chosen + '&')))
    features.erase(0, chosen.size() + 1);
  if (!features.empty()) options.push_back(slurm::constraint_option(features));
  options.push_back(slurm::name_option(job.details.name));
  Job again = ECOS_TRY(parse_job(script, plain_file_name(job.details.name), options));
  JobTask& task = again.tasks.front();
  if (!task.as_written || job.details.is_component) return fail("only an ordinary batch job can be ranked again");
  task.overrides = options;
  task.request.partitions.clear();
  task.request.sites.clear();
  task.launches.front().partitions.clear();
  return again;
}

/// Slurm shows them after the script's path, unquoted, and that path may have spaces too.
bool has_arguments(const ObservedJob& job) {
  const std::string& command = job.details.command;
  return command.find(' ') != std::string::npos && !job.site->shell().output_of(R"([ -f "$1" ])", {command});
}

double bytes_to_move(const ObservedJob& job) {
  Words arguments{job.details.folder, job.checkpoint->file};
  std::ranges::copy(job.checkpoint->copies.value_or(Words()), std::back_inserter(arguments));
  const auto total = job.site->shell().output_of(
      R"(cd "$1" && shift && du -scbL -- "$@" 2>/dev/null | tail -n 1 | cut -f1)", arguments);
  return to_number(total.value_or("")).value_or(0);
}

}  // namespace

Result<Pace> pace_of(const JobView& view) {
  if (!view.progress) return fail("it reports no progress; let its script call, for example, ecosctl progress 40%");
  const double progress = *view.progress;
  const Seconds elapsed = view.record.elapsed();
  const Seconds reported = view.progress_at_s.value_or(elapsed);
  // A job that has resumed from a checkpoint starts with a share already done, which only two reports can tell.
  const double gain = progress - view.first_progress.value_or(progress);
  const Seconds span = reported - view.first_progress_at_s.value_or(reported);
  const bool two_reports = gain > 0 && span >= reported / 4;
  if (!two_reports && view.record.restart > 0)
    return fail("it has been restarted, and has not reported twice since; ask again later");
  if (progress < least_telling_progress || reported <= Seconds(0))
    return fail("it has done only {}, too little to tell its pace; ask again later", show_percent(progress));
  Pace pace{progress, two_reports ? span / gain : reported / progress};
  // A job that has been silent for most of its run may have stalled.
  if (elapsed - reported > std::max(reported, Seconds(600)) && progress < 1)
    return fail("its last report of progress is {} old, too old to tell its pace", show(elapsed - reported));
  return pace;
}

ObservedJob observe_job(const SiteState& site, slurm::JobDetails details) {
  ObservedJob job{.site = &site, .details = std::move(details)};
  const Shell shell = site.shell();
  if (const auto name = site.node_type_of("", join(job.details.nodes, ","), job.details.partition))
    job.type = &*std::ranges::find(site.site.node_types, *name, &criteria::NodeType::name);
  const auto views = slurm::view_job(shell, job.details.job, job.details.nodes);
  job.application = views ? views->front().record.tag : job.details.name;
  // Whichever node the script or a rank has told.
  job.pace = views.and_then(
      [](const std::vector<JobView>& all) { return pace_of(std::ranges::max(all, {}, &JobView::progress)); });
  if (views) add_power(job, *views);

  const Result<std::string> script =
      job.details.is_batch ? slurm::script_of(shell, job.details.job.number) : "#!/bin/sh\n";
  job.again = script.and_then([&](const std::string& text) { return job_again(job, text); });
  job.checkpoint = checkpoint_of(job.details, script);
  // An array's element, the script around a QCG task, and one with arguments belong to their site.
  if (job.checkpoint && (job.details.is_element || is_wrapper_script(*script) || has_arguments(job)))
    job.checkpoint->copies.reset();
  if (job.checkpoint && job.checkpoint->copies) job.bytes = bytes_to_move(job);
  return job;
}

}  // namespace ecos::broker
