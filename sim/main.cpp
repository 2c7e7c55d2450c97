#include "ecos/config/daemon_config.hpp"
#include "ecos/config/section.hpp"
#include "ecos/process/command.hpp"
#include "ecos/sim/commands.hpp"
#include "ecos/sim/model/shipped.hpp"

namespace ecos::sim {
namespace {

struct Options {
  NodeOptions node;
  EnterOptions enter;
  WorkOptions work;
  RunOptions run;
  ScoreOptions score;
  FitOptions fit;
  DemoOptions demo;
};

std::string help_for(Shipped kind) { return "A YAML file, or " + alternatives(shipped_names(kind)); }

Result<Seconds> parse_length(std::string_view text) {
  return parse_number(text, 1e-3, 1e6).map([](double value) { return Seconds(value); });
}

void add_work_flags(CLI::App& app, WorkOptions& work) {
  add_value(app, "--cpus", work.cpus, CpuSet::parse, "The CPUs to run on, such as 0-13; all by default");
  add_value(app, "--seconds", work.length, parse_length, "How long the work takes uncapped");
  app.add_flag("--json", work.json, "Print JSON");
}

void add_score_flags(CLI::App& app, ScoreOptions& score) {
  app.add_option("--curves", score.curves, "A CSV file of measured curves; the shipped models by default")
      ->type_name("FILE");
  add_value(app, "--policy", score.replay.policy, contender_names,
            "Score only budget, threshold, fixed, stall-clock, cuttlefish, ear, geopm or survey, curve by curve")
      ->each([&](const std::string&) { score.one_policy = true; });
  add_value(app, "--stalls", score.replay.instruments.stalls, stall_names,
            "What the stall event counts: tight (default), loose or hidden");
  add_value(app, "--max-slowdown", score.replay.max_slowdown, parse_max_slowdown, "The budget; 3% by default");
  add_value(app, "--cap", score.replay.fixed_cap, parse_frequency, "The fixed policy's cap; the best one by default");
  add_value(app, "--seed", score.replay.seed, integer_in(0, std::numeric_limits<std::int64_t>::max()),
            "The first seed; 1 by default");
  add_value(app, "--seeds", score.seeds, integer_in(1, 1000), "How many seeds to average over; 1 by default");
  add_value(app, "--suite", score.suite, suite_names,
            "curves (default), applications, hazards, ranks, traces or survey");
  app.add_option("--ranks", score.ranks, "For the suite ranks: a CSV file of the curves' MPI runs, rank by rank")
      ->type_name("FILE");
  app.add_option("--traces", score.traces, "For the suite traces: CSV files of programs' instruction rates")
      ->type_name("FILE");
  app.add_flag("--uncore", score.uncore, "Model the uncore as a second knob for curves that have no sweep of it");
  app.add_flag("!--no-flops", score.replay.instruments.flops, "Hide the floating-point counts from the governor");
  app.add_flag("!--no-meters", score.replay.instruments.meters, "Hide the power from the governor");
  app.add_option("--svg", score.svg, "Draw saving against slowdown into this file")->type_name("FILE");
  app.add_flag("--json", score.json, "Print JSON");
}

void declare(CLI::App& app, Action& chosen, Options& options) {
  app.require_subcommand(0, 1);
  CLI::App& demo = add_command(app, "demo", "Show ECOS at work on an emulated node; it caps no real clock", chosen,
                               [&] { return run_demo(options.demo); });
  add_value(demo, "--seconds", options.demo.length, parse_length, "How long the job takes uncapped; 25 by default");
  demo.add_flag("--json", options.demo.json, "Print JSON");
  demo.add_option("--inside", options.demo.inside)->group("");

  add_score_flags(add_command(app, "score", "Score policies on curves of time and power against the clock", chosen,
                              [&] { return run_score(options.score); }),
                  options.score);

  CLI::App& fit = add_command(app, "fit", "Fit a machine's bandwidth and power to measured curves", chosen,
                              [&] { return run_fit(options.fit); });
  fit.add_option("--curves", options.fit.curves, "A CSV file of measured curves")->type_name("FILE")->required();
  fit.add_option("--machine", options.fit.machine, help_for(Shipped::machine))->capture_default_str();
  fit.add_option("--cpu", options.fit.cpu, "Use the curves with this in the column cpu; the machine's name by default");
  fit.add_flag("--json", options.fit.json, "Print JSON");

  CLI::App& node =
      add_command(app, "node", "Run a command on an emulated node", chosen, [&] { return run_node(options.node); });
  node.add_option("--machine", options.node.machine, help_for(Shipped::machine))->capture_default_str();
  node.add_option("--workload", options.node.workload, help_for(Shipped::workload) + "; runs throughout");
  add_value(node, "--cpus", options.node.cpus, CpuSet::parse, "The workload's CPUs; all by default");
  node.add_flag("--host-cpufreq", options.node.host_cpufreq,
                "Leave the host's real CPUFreq files reachable; for a virtual machine");
  node.add_flag("--json", options.node.json, "Print the closing summary as JSON");
  node.add_option("command", options.node.command, "The command, after --")->required();

  CLI::App& enter = add_command(app, "enter", "As root: run a further command on an emulated node", chosen,
                                [&] { return enter_node(options.enter); });
  add_value(enter, "pid", options.enter.pid, integer_in(1, INT32_MAX), "A process on the node")->required();
  enter.add_option("command", options.enter.command, "The command, after --")->required();

  CLI::App& kernel =
      add_command(app, "kernel", "Inside an emulated node: stand in for the kernels of ecosctl check --try", chosen,
                  [&] { return run_modelled_kernel(options.work); });
  kernel.add_option("script", "The path under which it was started")->required();
  kernel.add_option("name", options.work.workload, "add or chase")->required();
  add_value(kernel, "--cpus", options.work.cpus, CpuSet::parse, "The CPUs to run on")->required();

  CLI::App& work = add_command(app, "work", "Inside an emulated node: run a workload that feels its caps", chosen,
                               [&] { return run_work(options.work); });
  work.add_option("workload", options.work.workload, help_for(Shipped::workload))->required();
  add_work_flags(work, options.work);
  add_value(work, "--gpus", options.work.gpus, CpuSet::parse, "Keep these GPUs busy meanwhile, such as 0,2");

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
