// `ecos-sim demo`: one MPI job, uncapped and under ECOS.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <thread>

#include "ecos/base/json.hpp"
#include "ecos/base/time.hpp"
#include "ecos/files/scratch_folder.hpp"
#include "ecos/process/process.hpp"
#include "ecos/sim/commands.hpp"

namespace ecos::sim {
namespace {

constexpr double demo_budget = 0.03;
constexpr Seconds demo_patience{30};

using Command = std::vector<std::string>;

std::string program(const std::string& name) { return find_companion(name).value_or(name); }

/// The files of a demonstration, in one folder.
struct Demo {
  std::string folder;
  Seconds length;

  std::string config() const { return folder + "/ecosd.yaml"; }
  std::string machine() const { return folder + "/machine.yaml"; }
  std::string seconds() const { return fmt::format("{}", length.count()); }
  Command work() const { return {program("ecos-sim"), "work", "ranks", "--seconds", seconds(), "--json"}; }

  Command on_node(const Command& command) const {
    Command whole{program("ecos-sim"), "node", "--machine", machine(), "--"};
    whole.insert(whole.end(), command.begin(), command.end());
    return whole;
  }

  Result<> write_files() const {
    const std::map<std::string, std::string> embedded{
#include "demo_node.inc"
    };
    ECOS_TRY(write_file(machine(), embedded.at("demo-node")));
    return write_file(config(), to_text({{"mode", "control"},
                                         {"max_slowdown", show_percent(demo_budget)},
                                         {"run_dir", folder + "/run"},
                                         {"state_dir", folder + "/state"},
                                         {"metrics", {{"listen", "off"}, {"refresh", "500ms"}}}}));
  }

  /// Starts a command whose output is a run's result.
  Result<Child> start(const Command& command, const std::string& name, int errors = -1) const {
    const Fd result = ECOS_TRY(open_file(folder + "/" + name, O_WRONLY | O_CREAT));
    return Child::start(command, {.out = result.get(), .error = errors});
  }

  Result<RunTotals> result(const std::string& name) const {
    const Json json = parse_json(ECOS_TRY(read_file(folder + "/" + name, 1U << 20U)));
    if (!json.contains("energy_j")) return fail("the {} run did not come to its end", name);
    return RunTotals{json["elapsed_s"].get<Seconds>(), json["energy_j"].get<Energy>()};
  }
};

Result<> wait_until_counting(const Demo& demo) {
  const Command status{program("ecosctl"), "status", "--json", "--config", demo.config()};
  for (const SteadyTime deadline = after(steady_now(), demo_patience); steady_now() < deadline;) {
    const Json json = parse_json(output_of(status, demo_patience).value_or(""));
    if (json.contains("counting") && json["counting"] == true) return {};
    std::this_thread::sleep_for(Seconds(0.1));
  }
  return fail("ecosd does not count on the emulated node; its messages above say why");
}

/// Runs on the emulated node.
Result<int> govern(const Demo& demo, bool quiet) {
  const Fd signals = ECOS_TRY(catch_signals({SIGINT, SIGTERM, SIGHUP}));
  Child daemon = ECOS_TRY(Child::start(Command{program("ecosd"), "--config", demo.config()}, {}));
  ECOS_TRY(wait_until_counting(demo));
  Child work = ECOS_TRY(demo.start(demo.work(), "governed"));
  std::optional<Child> lines;
  if (!quiet && !work.wait(Seconds(0.5))) {
    const std::string count = std::to_string(std::max(1L, std::lround(demo.length.count())));
    lines = ECOS_TRY(
        Child::start(Command{program("ecosctl"), "top", "--lines", "--count", count, "--config", demo.config()}, {}));
  }
  while (!work.wait(Seconds(0.1))) {
    if (next_signal(signals)) break;
  }
  lines.reset();
  daemon.signal(SIGTERM);
  return daemon.wait(demo_patience).value_or(1);
}

/// Why the real daemon cannot be shown; nothing if it can.
std::optional<std::string> obstacle(const Demo& demo) {
  if (!find_companion("ecosd")) return "ecosd is not installed";
  const auto checked =
      output_of(demo.on_node({program("ecosctl"), "check", "--json", "--config", demo.config()}), demo_patience);
  if (!checked) return checked.error().message.substr(0, checked.error().message.find(';'));
  const Json json = parse_json(*checked);
  if (json.contains("verdict") && json["verdict"] == "control") return std::nullopt;
  return "without LIKWID, ecosd cannot count on this emulated node";
}

Result<int> emulate(const Demo& demo, bool json) {
  const Fd signals = ECOS_TRY(catch_signals({SIGINT, SIGTERM, SIGHUP}));
  const Fd nowhere = ECOS_TRY(open_file("/dev/null", O_WRONLY));
  Command inner{program("ecos-sim"), "demo", "--inside", demo.folder, "--seconds", demo.seconds()};
  if (json) inner.emplace_back("--json");
  std::array nodes{ECOS_TRY(demo.start(demo.on_node(demo.work()), "uncapped", nowhere.get())),
                   ECOS_TRY(Child::start(demo.on_node(inner), {}))};
  for (Child& node : nodes) {
    while (!node.wait(Seconds(0.1))) {
      if (!next_signal(signals)) continue;
      for (const Child& each : nodes) each.signal(SIGTERM);
    }
  }
  print_comparison(ECOS_TRY(demo.result("uncapped")), ECOS_TRY(demo.result("governed")), json);
  return 0;
}

}  // namespace

Result<int> run_demo(const DemoOptions& options) {
  if (options.inside) return govern({*options.inside, options.length}, options.json);
  const ScratchFolder scratch = ECOS_TRY(ScratchFolder::make());
  const Demo demo{scratch.path(), options.length};
  ECOS_TRY(demo.write_files());
  const auto why_not = obstacle(demo);
  fmt::print(stderr,
             "{}\nAn MPI job streams from memory. Half of its ranks have about half of the work, and poll while they "
             "wait.\nECOS may slow it by {}. All figures are simulated, and no real clock is capped.\n",
             why_not ? fmt::format("The daemon's governor runs in this process ({}).", *why_not)
                     : "The real ecosd, LIKWID and libcpupower run on an emulated node of 16 cores.",
             show_percent(demo_budget, 0));
  if (!why_not) return emulate(demo, options.json);
  return run_in_process({demo.machine(), {"ranks", std::nullopt, options.length, options.json}, demo.config()});
}

}  // namespace ecos::sim
