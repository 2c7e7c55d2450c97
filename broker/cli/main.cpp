#include "ecos/broker/cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace ecos::broker;
  return ecos::run_command(
      "ecos-broker", "Plans, ranks and submits jobs by time, energy and core-hours", argc, argv,
      [](CLI::App& app, ecos::Action& chosen) {
        app.require_subcommand(0, 1);
        for (const auto add : {add_rank, add_resources, add_import, add_backtest, add_plan, add_submit, add_status,
                               add_cancel, add_advise, add_connect, add_health, add_pilot, add_pilot_calls})
          add(app, chosen);
      });
}
