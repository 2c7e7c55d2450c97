#include <cstdlib>

#include "ecos/config/salvage.hpp"
#include "ecos/ecosctl/commands.hpp"
#include "ecos/files/files.hpp"
#include "ecos/output/table.hpp"
#include "ecos/protocol/jobs/job_messages.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"
#include "ecos/protocol/messages.hpp"
#include "ecos/reports/views/details.hpp"

namespace ecos::ctl {
namespace {

Result<JobId> given_or_own(const std::optional<JobId>& id) {
  if (id) return *id;
  const char* own = std::getenv("SLURM_JOB_ID");
  const Result<JobId> inside = parse_job_id(own ? own : "");
  return inside ? inside : bad_input("this is not inside a Slurm job; give the job's id");
}

Result<JobView> ask_about(const Common& common, const std::optional<JobId>& given, Request request) {
  const JobId id = ECOS_TRY(given_or_own(given));
  request.body.update({{"job", id.job}, {"id", id.to_string()}});
  const std::string run_dir = salvage_daemon_config(common.config_file).run_dir;
  const Result<Json> reply = call_daemon(run_dir, request, daemon_timeout);
  if (!reply && !exists(socket_path(run_dir)) && request.type == "job") {
    return fail("ecosd does not run here; ask on one of the job's nodes: srun --jobid {0} --overlap ecosctl job {0}",
                id.without_step().to_string());
  }
  JobView view = ECOS_TRY(reply.and_then(decode<JobView>));
  // An older daemon goes by the number alone.
  if (!id.names(view.record))
    return fail("this ecosd knows jobs only by their plain numbers; restart it, or give that");
  if (id.step) std::erase_if(view.record.steps, [&](const StepRecord& step) { return step.step != id.step; });
  if (id.step && view.record.steps.empty())
    return fail("job {} has had no step {} on this node", id.without_step().to_string(), *id.step);
  return view;
}

void print_view(const JobView& view, const TimeZone& zone) {
  const JobRecord& job = view.record;
  fmt::print("Job {} ({}) of {} on {}, CPUs {}: {} {}, ECOS {}, budget {}\n\n", JobId::of(job).to_string(),
             printable(job.name), printable(job.user), printable(job.node), job.cpus,
             view.suspended ? "suspended after" : "running for", show(job.elapsed()), job.mode,
             show_percent(job.max_slowdown));
  Table table({"", ">NOW", ">AT FULL SPEED", ">RELATIVE"});
  const auto row = [&](const std::string& name, const AgainstFullSpeed& figure, const auto& write) {
    const auto cell = [&](std::optional<double> value) { return value ? write(*value) : "-"; };
    table.add({name, cell(figure.now), cell(figure.full_speed), show_percent(figure.relative, 0)});
  };
  row("clock", view.clock_hz, [](double value) { return show(hertz(value)); });
  row("stall ratio", view.stall_ratio, [](double value) { return show_percent(value, 0); });
  row("instructions", view.instructions_per_s, [](double value) { return fmt::format("{:.2f} G/s", value / 1e9); });
  row("power", view.power_w, [](double value) { return show(watts(value)); });
  fmt::print("{}\nInstructions and power at full speed are estimates.\n", table.to_string());

  RecordSum sum;
  sum.add(job);
  if (sum.energy) fmt::print("So far: {} ({}).\n", show(sum.energy), sum.describe_scope());
  if (!job.gpus.empty()) fmt::print("By domain: {}.\n", sum.describe_domains());
  fmt::print("Its work: {}.\n", sum.progress().describe());
  if (sum.mean_uncore_cap())
    fmt::print("Its uncore: capped {} of the time, at {} on average.\n", show_percent(sum.uncore_capped_share(), 0),
               show(sum.mean_uncore_cap()));
  if (!job.touched) fmt::print("Not capped so far: {}.\n", job.why_untouched);
  if (sum.would_save_share(0)) fmt::print("Control would have saved an estimated {}.\n", sum.describe_survey());
  if (view.progress) {
    fmt::print("Progress: {} by its own report{}.\n", show_percent(view.progress, 0),
               view.estimated_remaining_s ? ", so about " + show(view.estimated_remaining_s) + " to go" : "");
  }
  for (const std::string& note : job.notes) fmt::print("Note: {}.\n", printable(note));
  if (!job.steps.empty()) fmt::print("\n{}", reports::step_table(reports::merge_steps({&job, 1}), zone));
}

}  // namespace

Result<int> job(const Common& common, const std::optional<JobId>& id) {
  const JobView view = ECOS_TRY(ask_about(common, id, {"job"}));
  Json json = view;
  json["id"] = JobId::of(view.record).to_string();
  if (common.json) print_json(json);
  if (!common.json) print_view(view, reports::zone_of(common, {}));
  return 0;
}

Result<int> explain_job(const Common& common, reports::Selection selection) {
  selection.job = ECOS_TRY(given_or_own(selection.job)).without_step();
  const Result<JobView> view = selection.sources.empty() ? ask_about(common, selection.job, {"job"}) : fail("");
  return reports::explain(common, selection, view ? std::optional(view->record) : std::nullopt);
}

Result<int> progress(const Common& common, const std::optional<JobId>& id, double share) {
  const JobView view = ECOS_TRY(ask_about(common, id, {"progress", {{"progress", share}}}));
  if (common.json) print_json({{"job", view.record.job}, {"progress", view.progress}});
  return 0;
}

}  // namespace ecos::ctl
