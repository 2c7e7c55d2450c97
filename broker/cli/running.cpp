#include "ecos/broker/cli/commands.hpp"
#include "ecos/broker/health/health.hpp"
#include "ecos/broker/running/advise.hpp"
#include "ecos/broker/running/connect.hpp"
#include "ecos/config/section.hpp"

namespace ecos::broker {

void add_advise(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<AdviseOptions>();
  CLI::App& command =
      add_command(app, "advise", "Tell whether running jobs will finish in time, and whether moving them would pay",
                  chosen, [options] { return run_advise(*options); });
  command.add_option("job", options->choice.job,
                     "A submission's id or name, with /TASK if it has several, or [SITE:]ID; all of yours by default");
  add_criteria_flags(command, options->choice);
  command.add_flag("--apply", options->apply, "Move the job if that pays and it has declared how it checkpoints");
  command.add_flag("--json", options->json, "Print JSON");
}

void add_connect(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<ConnectOptions>();
  CLI::App& command =
      add_command(app, "connect", "Open a terminal, or run a command, in a running task's folder on its node", chosen,
                  [options] { return run_connect(*options); });
  command
      .add_option("job", options->job,
                  "A submission's id or name, or [SITE:]ID; then /TASK for a task of it or of its pilot")
      ->required();
  command.add_option("command", options->command, "After --; its exit status is that of connect");
  command.add_flag("-Q,--quiet", options->quiet, "Add nothing to the command's streams");
  command.add_flag("-t,--terminal", options->terminal, "Give the command a terminal too");
  add_sites_flag(command, options->sites);
  add_database_flag(command, options->database);
  command.add_flag("--json", options->json, "Only print where the task runs, as JSON");
}

void add_health(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<HealthOptions>();
  CLI::App& command = mark_as_probe(
      add_command(app, "health", "Probe the sites for Nagios; exit 0 to 3 for OK, WARNING, CRITICAL and UNKNOWN",
                  chosen, [options] { return Result<int>(run_health(*options)); }));
  add_sites_flag(command, options->sites);
  command.add_option("--site", options->only, "Probe only these sites")->type_name("NAME")->delimiter(',');
  CLI::Option* job =
      command.add_flag("--test-job", options->test_job, "Also send each a job of one core that does nothing");
  add_value(command, "--wait", options->patience, duration_in(Seconds(1), Seconds(86400)),
            "How long that job may take; 30s by default")
      ->needs(job);
  command.add_flag("--json", options->json, "Print JSON");
}

}  // namespace ecos::broker
