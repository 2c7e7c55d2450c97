#include "ecos/base/command.hpp"
#include "ecos/config/section.hpp"
#include "ecos/ecosctl/commands.hpp"

namespace ecos::ctl {
namespace {

struct Options {
  Common common;
  TopOptions top;
  std::string trace;
  bool each = false;
};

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

  command("check", "Tell what ECOS can do on this machine; changes nothing and needs no daemon",
          [&] { return check(common); });
  command("status", "Show each socket and core with the reason for its cap; exit 1 on a stuck cap",
          [&] { return status(common); });
  CLI::App& live = command("top", "Show the status live", [&] { return top(common, options.top); });
  add_value(live, "--every", options.top.every, duration_in(Seconds(0.1), Seconds(3600)),
            "Time between refreshes; 1s by default");
  add_value(live, "--count", options.top.count, integer_in(1, 1'000'000), "Stop after this many refreshes");
  live.add_flag("--lines", options.top.lines, "Print a line for each refresh instead of redrawing the screen");

  command("pause", "Lift all caps until resume, even across a reboot", [&] { return set_paused(common, true); });
  command("resume", "End a pause", [&] { return set_paused(common, false); });
  command("restore", "Undo the caps that a killed daemon left", [&] { return restore(common); });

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
