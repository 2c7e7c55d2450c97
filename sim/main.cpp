#include "ecos/base/command.hpp"
#include "ecos/config/section.hpp"
#include "ecos/sim/commands.hpp"
#include "ecos/sim/model/shipped.hpp"

namespace ecos::sim {
namespace {

struct Options {
  NodeOptions node;
  WorkOptions work;
  RunOptions run;
};

std::string help_for(Shipped kind) { return "A YAML file, or " + alternatives(shipped_names(kind)); }

void add_work_flags(CLI::App& app, WorkOptions& work) {
  const auto parse_length = [](std::string_view text) {
    return parse_number(text, 1e-3, 1e6).map([](double value) { return Seconds(value); });
  };
  add_value(app, "--cpus", work.cpus, CpuSet::parse, "The CPUs to run on, such as 0-13; all by default");
  add_value(app, "--seconds", work.length, parse_length, "How long the work takes uncapped");
  app.add_flag("--json", work.json, "Print JSON");
}

void declare(CLI::App& app, Action& chosen, Options& options) {
  app.require_subcommand(0, 1);

  CLI::App& node =
      add_command(app, "node", "Run a command on an emulated node", chosen, [&] { return run_node(options.node); });
  node.add_option("--machine", options.node.machine, help_for(Shipped::machine))->capture_default_str();
  node.add_option("--workload", options.node.workload, help_for(Shipped::workload) + "; runs throughout");
  add_value(node, "--cpus", options.node.cpus, CpuSet::parse, "The workload's CPUs; all by default");
  node.add_flag("--host-cpufreq", options.node.host_cpufreq,
                "Leave the host's real CPUFreq files reachable; for a virtual machine");
  node.add_flag("--json", options.node.json, "Print the closing summary as JSON");
  node.add_option("command", options.node.command, "The command, after --")->required();

  CLI::App& work = add_command(app, "work", "Inside an emulated node: run a workload that feels its caps", chosen,
                               [&] { return run_work(options.work); });
  work.add_option("workload", options.work.workload, help_for(Shipped::workload))->required();
  add_work_flags(work, options.work);

  CLI::App& run = add_command(app, "run", "Run the governor on the model in this process, against an uncapped run",
                              chosen, [&] { return run_in_process(options.run); });
  run.add_option("--machine", options.run.machine, help_for(Shipped::machine))->capture_default_str();
  run.add_option("--workload", options.run.work.workload, help_for(Shipped::workload))->capture_default_str();
  run.add_option("--config", options.run.config_file, "An ecosd config, for the policy and the interval")
      ->type_name("FILE");
  add_work_flags(run, options.run.work);
}

}  // namespace
}  // namespace ecos::sim

int main(int argc, char** argv) {
  ecos::sim::Options options;
  return ecos::run_command("ecos-sim", "Simulates HPC nodes for ECOS. Every figure that it prints is simulated", argc,
                           argv,
                           [&](CLI::App& app, ecos::Action& chosen) { ecos::sim::declare(app, chosen, options); });
}
