#include "ecos/broker/history/import.hpp"

#include "ecos/base/parse.hpp"
#include "ecos/broker/cli/commands.hpp"

namespace ecos::broker {

void add_import(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<ImportOptions>();
  CLI::App& command = add_command(app, "import", "Load ECOS job records and sacct output into the history", chosen,
                                  [options] { return run_import(*options); });
  command.add_option("sources", options->sources, "Files, folders of records, or - for standard input")->required();
  add_database_flag(command, options->database);
  command.add_option("--cluster", options->cluster, "The cluster of sacct output that has no such column")
      ->type_name("NAME");
  add_value(command, "--scope", options->scope, Names<criteria::Scope, 2>{{"node", "package"}},
            "What sacct's energy covers: node (default), or package where Slurm reads RAPL");
  command.add_flag("--json", options->json, "Print JSON");
}

}  // namespace ecos::broker
