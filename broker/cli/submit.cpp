#include "ecos/broker/submit/submit.hpp"

#include "ecos/broker/cli/commands.hpp"

namespace ecos::broker {

void add_submit(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<SubmitOptions>();
  CLI::App& command = add_command(app, "submit", "Submit a job where it ranks best", chosen,
                                  [options] { return run_submit(*options); });
  add_choice_flags(command, options->choice);
  command.add_flag("--dry-run", options->dry_run, "Print the scripts, and submit nothing");
  CLI::Option* again = command.add_flag("--again", options->again, "Submit a job that has been submitted before");
  command
      .add_flag("--resume", options->resume,
                "Run only the tasks of its latest submission that failed, and those that depend on them")
      ->excludes(again);
  command.add_flag("--json", options->json, "Print JSON");
}

void add_status(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<FollowOptions>();
  CLI::App& command = add_command(app, "status", "Follow submissions, and fetch the results of tasks that have ended",
                                  chosen, [options] { return run_status(*options); });
  command.add_option("id", options->id, "A submission, or a job's name for its latest; all by default");
  command.add_flag("--wait", options->wait, "Wait for the end; exit 1 unless all tasks have completed");
  command.add_flag("--json", options->json, "Print JSON");
  add_database_flag(command, options->database);
}

void add_cancel(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<FollowOptions>();
  CLI::App& command =
      add_command(app, "cancel", "Cancel a submission's tasks", chosen, [options] { return run_cancel(*options); });
  command.add_option("id", options->id, "A submission, or a job's name for its latest")->required();
  command.add_flag("--json", options->json, "Print JSON");
  add_database_flag(command, options->database);
}

}  // namespace ecos::broker
