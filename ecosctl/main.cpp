#include "ecos/config/daemon_config.hpp"
#include "ecos/config/section.hpp"
#include "ecos/ecosctl/commands.hpp"
#include "ecos/process/command.hpp"
#include "ecos/protocol/orders.hpp"

namespace ecos::ctl {
namespace {

struct Options {
  Common common;
  TopOptions top;
  TryOptions trial;
  OrderOptions order;
  RebuildOptions rebuild;
  std::string trace;
  bool each = false;
  reports::ReportOptions report;
  reports::ProofOptions proof;
  reports::Selection explained;
  reports::ToSlurmOptions to_slurm;
  std::optional<JobId> job;
  double progress = 0;
};

void add_source_flags(CLI::App& app, reports::Selection& selection) {
  app.add_option("--records", selection.sources, "A file or folder of records; those of the config by default")
      ->type_name("PATH")
      ->allow_extra_args(false);
  app.add_flag("--no-index", selection.no_index, "Read all records afresh, and keep no index of them");
  add_value(app, "--timezone", selection.timezone, TimeZone::named,
            "For dates, days and months: such as Europe/Berlin, or local; the config's timezone or UTC by default");
}

void add_filter_flags(CLI::App& app, reports::Selection& selection) {
  add_value(app, "--user", selection.user, any_text, "Only this user's jobs");
  add_value(app, "--account", selection.account, any_text, "Only this account's jobs");
  add_value(app, "--partition", selection.partition, any_text, "Only this partition's jobs");
  add_value(app, "--tag", selection.tag, any_text, "Only jobs with this --ecos-tag");
  add_value(app, "--since", selection.since, any_text,
            "Only jobs that ended on or after this date, such as 2027-01-10");
  add_value(app, "--until", selection.until, any_text, "Only jobs that ended before this date");
  add_value(app, "--month", selection.month, any_text, "Only jobs that ended in this month: 2027-01, this or last");
  add_source_flags(app, selection);
}

void add_to_slurm_flags(CLI::App& app, reports::ToSlurmOptions& options) {
  add_value(app, "id,--job", options.job, parse_job_id, "Only this job, or this array's tasks");
  add_value(app, "--since", options.since, any_text,
            "Jobs that ended on or after this date; by default those of the last 7 days");
  add_source_flags(app, options);
  app.add_flag("--dry-run", options.dry_run, "Show what would be written, and write nothing");
  app.add_flag("--overwrite", options.overwrite, "Replace an energy that Slurm already has");
  app.add_flag("--partial", options.partial, "Also write jobs of which some nodes have no figure");
}

void add_rate_flags(CLI::App& app, const std::string& flag, reports::RateOption& rate, const std::string& help) {
  CLI::Option* value =
      app.add_option(flag, rate.value, help + ", or a CSV file with a time series")->type_name("RATE|FILE");
  app.add_option(flag + "-column", rate.column, "A part of the heading of that file's column")->needs(value);
}

void add_report_flags(CLI::App& app, reports::ReportOptions& report) {
  add_value(app, "id,--job", report.job, parse_job_id,
            "Only this job, with its steps: 60, an array's task 60_5, a component 60+1 or a step 60.2");
  app.add_option("--jobs", report.jobs, "Only these jobs and arrays, found in one pass and without an index")
      ->type_name("ID,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::PositiveNumber);
  add_value(app, "--by", report.by, reports::parse_keys,
            "A row for each job (default), user, account, partition, cluster, tag, day or month; or several, as in "
            "account,partition");
  add_filter_flags(app, report);
  add_value(
      app, "--pue", report.pue, [](std::string_view text) { return parse_number(text, 1, 10); },
      "The facility's energy over the measured, such as 1.3");
  add_rate_flags(app, "--price", report.price, "Such as 0.25EUR/kWh");
  add_rate_flags(app, "--carbon", report.carbon, "Such as 300g/kWh");
  app.add_option("--html", report.html, "Write a report with charts into this file, by account unless --by")
      ->type_name("FILE");
  app.add_flag("--csv", report.csv, "Print CSV");
  app.add_flag("--raw", report.raw, "Print the matching records themselves, as JSON Lines");
  app.add_flag("--idle", report.idle, "Put idle and unallocated energy among the rows of --csv, --json and --raw too");
}

void add_proof_flags(CLI::App& app, reports::ProofOptions& proof) {
  add_filter_flags(app, proof);
  add_value(app, "--precision", proof.precision, percent_in(0.001, 0.5),
            "How closely the saving should be known; 2% by default");
}

void add_try_flags(CLI::App& app, TryOptions& trial) {
  CLI::Option* wanted = app.add_flag("--try", trial.wanted,
                                     "On a drained node, with ecosd stopped: run kernels and move the clocks for a "
                                     "minute, to test that counters, caps and meters work; exit 1 if one does not");
  app.add_option("--output", trial.output, "The file for its results")
      ->type_name("FILE")
      ->capture_default_str()
      ->needs(wanted);
  add_value(app, "--stage", trial.stage_length, duration_in(Seconds(0.2), Seconds(600)),
            "How long each of its measurements lasts; 4s by default")
      ->needs(wanted);
}

CLI::App& add_order_flags(CLI::App& app, OrderOptions& order) {
  add_value(app, "--for", order.duration, duration_in(Seconds(1), std::chrono::days(366)),
            "End by itself after this time, such as 4h");
  add_value(app, "--reason", order.reason, parse_order_reason, "Why; every user of the node can read it");
  return app;
}

void declare(CLI::App& app, Action& chosen, Options& options) {
  Common& common = options.common;
  const auto add_common = [&](CLI::App& to) -> CLI::App& {
    to.add_option("--config", common.config_file, "The daemon's config file; /etc/ecos/ecosd.yaml by default")
        ->type_name("FILE");
    to.add_flag("--json", common.json, "Print JSON");
    return to;
  };
  const auto command = [&](const std::string& name, const std::string& help, Action action) -> CLI::App& {
    return add_common(add_command(app, name, help, chosen, std::move(action)));
  };
  add_common(app).require_subcommand(0, 1);

  add_try_flags(
      command("check", "Tell what ECOS can do on this machine; needs no daemon, and changes nothing unless --try",
              [&] { return options.trial.wanted ? try_machine(common, options.trial) : check(common); }),
      options.trial);
  command("status", "Show each socket and core with the reason for its cap; exit 1 on a stuck cap",
          [&] { return status(common); });
  mark_as_probe(command("health",
                        "Probe this node for Nagios or Slurm; exit 0 to 3 for OK, WARNING, CRITICAL and UNKNOWN",
                        [&] { return health(common); }));
  CLI::App& live = command("top", "Show the status live", [&] { return top(common, options.top); });
  add_value(live, "--every", options.top.every, duration_in(Seconds(0.1), Seconds(3600)),
            "Time between refreshes; 1s by default");
  add_value(live, "--count", options.top.count, integer_in(1, 1'000'000), "Stop after this many refreshes");
  live.add_flag("--lines", options.top.lines, "Print a line for each refresh instead of redrawing the screen");

  add_order_flags(command("pause", "Lift all caps until resume, even across a reboot",
                          [&] { return set_paused(common, true, options.order); }),
                  options.order);
  command("resume", "End a pause", [&] { return set_paused(common, false, {}); });
  CLI::App& power =
      add_order_flags(command("limit", "Limit the node's power, or show its limit; exit 1 if it is not enforced",
                              [&] { return limit(common, options.order); }),
                      options.order);
  add_value(power, "power", options.order.limit, parse_power_limit,
            "Such as 450W; none goes back to the config's limit, and with --for lifts that too");
  command("restore", "Undo the caps that a killed daemon left", [&] { return restore(common); });
  CLI::App& rebuild =
      command("rebuild-plugin", "Fit the Slurm plugin to this Slurm; needs its headers and a C compiler",
              [&] { return rebuild_plugin(common, options.rebuild); });
  rebuild
      .add_option("--slurm", options.rebuild.slurm, "Slurm's prefix; by default that of the running slurmd, or of srun")
      ->type_name("FOLDER");
  rebuild.add_option("--output", options.rebuild.output, "Where to write; Slurm's folder of plugins by default")
      ->type_name("FOLDER");

  add_report_flags(
      command("report", "Sum up the energy of jobs that have ended", [&] { return report(common, options.report); }),
      options.report);
  add_proof_flags(command("proof", "Measure saving and slowdown against the control group; exit 1 with too few jobs",
                          [&] { return proof(common, options.proof); }),
                  options.proof);
  CLI::App& why = command("explain", "Tell in plain words whether ECOS slowed a job",
                          [&] { return explain_job(common, options.explained); });
  add_value(why, "id,--job", options.explained.job, parse_job_id,
            "The job, as Slurm writes it; by default the one that this runs in");
  add_source_flags(why, options.explained);
  add_to_slurm_flags(command("to-slurm", "Write the energy of jobs that have ended into Slurm's database",
                             [&] { return to_slurm(common, options.to_slurm); }),
                     options.to_slurm);
  CLI::App& running = command("job", "Show a job that runs on this node", [&] { return job(common, options.job); });
  add_value(running, "id", options.job, parse_job_id,
            "The job, as Slurm writes it; by default the one that this runs in");
  CLI::App& tell = command("progress", "In a job script: report how far the job has come",
                           [&] { return progress(common, options.job, options.progress); });
  add_value(tell, "share", options.progress, percent_in(0, 1), "Such as 40%")->required();
  add_value(tell, "--job", options.job, parse_job_id, "The job; by default the one that this runs in");

  CLI::App& again = command("replay", "Run a recorded trace through the policy of --config",
                            [&] { return replay(common, options.trace, options.each); });
  again.add_option("trace", options.trace, "The file that trace.file named")->required();
  again.add_flag("--each", options.each, "Also list the caps of every sample");
}

}  // namespace
}  // namespace ecos::ctl

int main(int argc, char** argv) {
  ecos::ctl::Options options;
  return ecos::run_command("ecosctl", "Inspects and steers the ECOS daemon", argc, argv,
                           [&](CLI::App& app, ecos::Action& chosen) { ecos::ctl::declare(app, chosen, options); });
}
