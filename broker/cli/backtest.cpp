#include <memory>

#include "ecos/broker/cli/commands.hpp"
#include "ecos/broker/wait/backtest_command.hpp"

namespace ecos::broker {

void add_backtest(CLI::App& app, Action& chosen) {
  const auto options = std::make_shared<BacktestOptions>();
  CLI::App& command = add_command(app, "backtest", "Replay a batch log through the wait predictor, and score it",
                                  chosen, [options] { return run_backtest(*options); });
  command.add_option("LOG", options->log, "A log in the Standard Workload Format or from sacct, plain or gzipped")
      ->required();
  command.add_option("--predictions", options->predictions, "Write the later half's predictions to this CSV file")
      ->type_name("FILE");
  command.add_flag("--json", options->json, "Print JSON");
}

}  // namespace ecos::broker
