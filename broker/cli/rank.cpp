#include "ecos/broker/ranking/rank.hpp"

#include "ecos/base/time.hpp"
#include "ecos/broker/cli/commands.hpp"
#include "ecos/config/section.hpp"

namespace ecos::broker {

void add_database_flag(CLI::App& command, std::string& path) {
  command.add_option("--db", path, "The history; $ECOS_BROKER_DB or ~/.local/share/ecos/history.db by default")
      ->type_name("FILE");
}

void add_sites_flag(CLI::App& command, std::string& path) {
  command.add_option("--sites", path, "The sites file; by default the only site is this machine's Slurm")
      ->type_name("FILE");
}

void add_choice_flags(CLI::App& command, ChoiceOptions& choice) {
  command.add_option("job", choice.job, "An sbatch script, a #QCG script or QCG XML")->type_name("FILE")->required();
  add_criteria_flags(command, choice);
  add_value(command, "--now", choice.now, parse_date, "The time of submission, such as 2027-01-10T06:00:00Z");
}

void add_criteria_flags(CLI::App& command, ChoiceOptions& choice) {
  add_sites_flag(command, choice.sites);
  add_value(command, "--optimize", choice.weights, parse_weights,
            "time, energy, core-hours, or weights such as time=1,energy=2");
  add_value(command, "--max-time", choice.max_time, duration_in(Seconds(1), Seconds(1e9)),
            "Limit on wait, transfer and run, such as 12h");
  add_value(command, "--max-energy", choice.max_energy, parse_energy, "Limit on energy, such as 50kWh");
  add_value(command, "--max-core-hours", choice.max_core_hours, number_in(1e-6, 1e12), "Limit on core-hours");
  add_value(command, "--tag", choice.application, name_text,
            "The application's name in the history; the job's by default");
  add_value(command, "--input-size", choice.input_bytes, parse_bytes,
            "The input to transfer, such as 20GB; that of the local files by default");
  add_database_flag(command, choice.database);
}

void add_rank(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<RankOptions>();
  CLI::App& command = add_command(app, "rank", "Rank where a job should run; exit 1 if a task can run nowhere", chosen,
                                  [options] { return run_rank(*options); });
  add_choice_flags(command, options->choice);
  add_value(command, "--top", options->top, integer_in(1, 1'000'000), "Rows of the table; 10 by default");
  command.add_option("--svg", options->svg, "Plot time against energy into this file")->type_name("FILE");
  command.add_flag("--json", options->json, "Print JSON, with all rows");
}

}  // namespace ecos::broker
