#include "ecos/broker/pilot/pilot.hpp"

#include "ecos/broker/cli/commands.hpp"
#include "ecos/config/section.hpp"

namespace ecos::broker {

void add_pilot(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<PilotOptions>();
  CLI::App& command =
      add_command(app, "pilot", "Inside a Slurm job: run many tasks as its steps; exit 1 unless all have succeeded",
                  chosen, [options] { return run_pilot(*options); });
  command.add_option("file", options->file, "A request file of QCG-PilotJob")->type_name("FILE")->required();
  CLI::Option* dry_run =
      command.add_flag("--dry-run", options->dry_run, "Show the tasks' sizes and order, and run nothing");
  add_value(command, "--cores", options->cores, integer_in(1, 10'000'000),
            "Use only so many cores; with --dry-run, no Slurm is needed then");
  add_value(command, "--cores-per-node", options->cores_per_node, integer_in(1, 100'000), "For a dry run with --cores")
      ->needs(dry_run);
  command.add_flag("--again", options->again, "Also run the tasks that an earlier run has finished");
  command.add_option("--state", options->state, "The pilot's folder; NAME.pilot in the working folder by default")
      ->type_name("FOLDER");
  command.add_flag("--keep-nodes", options->keep_nodes, "Give back no idle node, since the job needs them afterwards");
  command.add_flag("--share-steps", options->share_steps,
                   "Let a step run one task after another, which suits very short ones");
  add_value(command, "--rate", options->rate, number_in(0.01, 10'000),
            "The most steps to start in a second; 50 by default");
  command.add_option("--svg", options->svg, "Plot the utilisation into this file")
      ->type_name("FILE")
      ->excludes(dry_run);
  add_database_flag(command, options->database);
  command.add_flag("--json", options->json, "Print JSON, with all tasks");
}

void add_pilot_calls(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<PilotCallOptions>();
  const auto call = [&](const std::string& kind, const std::string& help) -> CLI::App& {
    CLI::App& command = add_command(app, "pilot-" + kind, "In a pilot's task: " + help, chosen, [options, kind] {
      options->request.kind = kind;
      return run_pilot_call(*options);
    });
    command.add_option("--state", options->state, "The pilot's folder, for a call from outside its tasks")
        ->type_name("FOLDER");
    command.add_flag("--json", options->json, "Print JSON");
    return command;
  };
  PilotRequest& request = options->request;
  call("add", "add tasks")
      .add_option("file", request.source, "Requests or bare jobs, or - for standard input")
      ->type_name("FILE")
      ->required();
  const char* names = "Jobs, or iterations such as micro:3; by default all that this task has added";
  call("wait", "wait for tasks; exit 1 unless all have succeeded").add_option("names", request.names, names);
  call("cancel", "cancel tasks").add_option("names", request.names, names);
  add_value(call("keep", "tell how many cores this task's later tasks can need, so that the rest is given back"),
            "cores", request.cores, integer_in(0, 10'000'000), "At one time")
      ->required();
}

}  // namespace ecos::broker
