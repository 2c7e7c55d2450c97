#include "ecos/bench/trial.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "ecos/base/time.hpp"
#include "ecos/clocks/core_clock.hpp"
#include "ecos/clocks/journal.hpp"
#include "ecos/clocks/uncore.hpp"
#include "ecos/counters/cpu_identity.hpp"
#include "ecos/counters/node_topology.hpp"
#include "ecos/protocol/messages.hpp"
#include "ecos/protocol/status.hpp"

namespace ecos::bench {
namespace {

std::string yaml_text(const std::string& text) { return to_text(text); }

/// The site's own settings, apart from the policy, which each trial chooses.
std::string site_settings(const DaemonConfig& config) {
  std::string text =
      fmt::format("run_dir: {}\nstate_dir: {}\ninterval: {}s\ncounters: {}\nmetrics: {{listen: 'off'}}\n",
                  yaml_text(config.run_dir), yaml_text(config.state_dir), config.interval.count(),
                  counter_names.of(config.counters.source));
  if (config.floor) text += fmt::format("floor: {}kHz\n", in_kilohertz(*config.floor));
  if (config.governor.platform_power)
    text += fmt::format("platform_power: {}W\n", config.governor.platform_power->si());
  text += fmt::format("uncore: '{}'\nassume_parallel: {}\nevents:\n  count_flops: {}\n", uncore_names.of(config.uncore),
                      config.governor.assume_parallel, config.counters.count_flops);
  for (const auto& [key, event] :
       {std::pair("stalls", config.counters.stalls), std::pair("misses", config.counters.misses),
        std::pair("flops", config.counters.flops)}) {
    if (event)
      text += fmt::format("  {}: {{code: {}, umask: {}, cmask: {}}}\n", key, event->code, event->umask, event->cmask);
  }
  return text;
}

Result<ClockDomain> first_domain(const DaemonConfig& config) {
  const Topology topology = ECOS_TRY(read_topology());
  const std::vector<CpufreqPolicy> policies = read_policies(topology.cpus());
  std::vector<Frequency> limits;
  std::ranges::transform(policies, std::back_inserter(limits), &CpufreqPolicy::limit);
  const DomainLayout layout = lay_out_domains(topology, policies, limits, config.floor);
  if (layout.domains.empty() || layout.domains.front().steps.empty())
    return fail("no clock can be capped here; see: ecosctl check");
  return layout.domains.front();
}

Result<std::optional<ClockDomain>> first_uncore(const DaemonConfig& config, bool insisted) {
  if (!config.uncore) return std::nullopt;
  const std::vector<UncoreUnit> units = read_uncore_units(ECOS_TRY(read_topology()));
  std::vector<Frequency> limits;
  std::ranges::transform(units, std::back_inserter(limits), &UncoreUnit::max);
  for (const ClockDomain& domain : lay_out_uncore(units, limits).domains) {
    if (!domain.steps.empty()) return domain;
  }
  if (insisted) return fail("this machine has no uncore that ECOS can cap; see: ecosctl check");
  fmt::print(stderr, "This machine has no uncore that ECOS can cap, so only the core clock is measured\n");
  return std::nullopt;
}

Result<> check_no_orders(const std::string& state_dir) {
  const auto stands = [&](OrderKind kind) {
    const auto order = load_order(state_dir, kind).value_or(std::nullopt);
    return order && order->stands(date_now()) && (kind == OrderKind::pause || order->limit_w);
  };
  if (stands(OrderKind::pause)) return fail("ECOS is paused on this node; run: ecosctl resume");
  if (stands(OrderKind::limit))
    return fail("this node has a power limit, which would disturb the runs; run: ecosctl limit none");
  return {};
}

Result<std::vector<std::string>> kernel_command(const KernelOptions& options) {
  std::int64_t rounds = options.rounds;
  if (rounds == 0) {
    fmt::print(stderr, "Sizing {} to take {}\n", kernel_names.of(options.kernel), show(options.length));
    KernelOptions brief = options;
    brief.length = std::min(options.length, Seconds(2));
    const KernelResult result = ECOS_TRY(run_kernel(brief));
    rounds =
        std::max<std::int64_t>(std::llround(static_cast<double>(result.rounds) * (options.length / result.time)), 1);
  }
  return std::vector<std::string>{find_companion("ecos-bench").value_or("ecos-bench"),
                                  "run",
                                  std::string(kernel_names.of(options.kernel)),
                                  "--rounds",
                                  std::to_string(rounds),
                                  "--threads",
                                  std::to_string(options.threads),
                                  "--size",
                                  fmt::format("{:.0f}B", options.bytes)};
}

/// Gives the child time to clean up.
std::optional<int> stop(Child& child) {
  child.signal(SIGTERM);
  return child.wait(Seconds(20));
}

}  // namespace

std::string fixed_caps(Cap core, Cap uncore) {
  // Without a number, the core's cap would be the floor.
  return fmt::format("mode: control\npolicy: fixed\nfixed: {{cap: {}kHz, uncore_cap: {}}}\n",
                     in_kilohertz(core.value_or(megahertz(1e4))),
                     uncore ? fmt::format("{}kHz", in_kilohertz(*uncore)) : "null");
}

Result<std::unique_ptr<Rig>> Rig::prepare(const Subject& subject) {
  DaemonConfig config = ECOS_TRY(load_daemon_config(subject.config_file));
  config.uncore = subject.uncore.value_or(config.uncore);
  if (::geteuid() != 0) return fail("setting clocks and reading energy need root; try again with sudo");
  if (config.counters.source == CounterChoice::off)
    return fail("the config says counters: off, under which ECOS saves nothing; name another with --config");
  if (daemon_runs(config.run_dir))
    return fail("ecosd is running and would disturb the runs; stop it first: systemctl stop ecosd");
  if (caps_may_remain(config.run_dir)) return fail("an earlier ecosd may have left caps; run: ecosctl restore");
  ECOS_TRY(check_no_orders(config.state_dir));
  const ClockDomain clocks = ECOS_TRY(first_domain(config));
  const std::optional<ClockDomain> uncore = ECOS_TRY(first_uncore(config, subject.uncore.has_value()));
  std::vector<Meter> meters = discover_meters("/sys", read_cpu_identity().vendor == Vendor::amd);
  std::erase_if(meters, [](const Meter& meter) { return !meter.socket; });
  if (meters.empty()) return fail("no meter tells the packages' energy; see: ecosctl check");
  std::vector<std::string> command =
      subject.command.empty() ? ECOS_TRY(kernel_command(subject.kernel)) : subject.command;

  Fd signals = ECOS_TRY(catch_signals({SIGINT, SIGTERM, SIGHUP, SIGCHLD}));
  ScratchFolder scratch = ECOS_TRY(ScratchFolder::make());
  auto rig = std::make_unique<Rig>(config, meters, std::move(signals), std::move(scratch));
  rig->clocks_ = clocks;
  rig->uncore_ = uncore;
  rig->name_ = subject.command.empty() ? std::string(kernel_names.of(subject.kernel.kernel))
                                       : std::filesystem::path(command.front()).filename().string();
  rig->command_ = std::move(command);
  return rig;
}

Rig::Rig(DaemonConfig config, const std::vector<Meter>& meters, Fd signals, ScratchFolder scratch)
    : config_(std::move(config)), meters_(meters), signals_(std::move(signals)), scratch_(std::move(scratch)) {}

Result<Measurement> Rig::measure(const std::optional<std::string>& settings) {
  if (!settings) return run_subject(nullptr);
  Child daemon = ECOS_TRY(start_daemon(*settings));
  Result<Measurement> measurement = run_subject(&daemon);
  const auto status = call_daemon(config_.run_dir, {"status"}, Seconds(5)).and_then(decode<Status>);
  if (measurement && status && std::ranges::count(status->faults, "uncore_locked", &FaultStatus::id) > 0)
    measurement = fail("the firmware has locked the uncore; unlock it, or add: --uncore off");
  if (stop(daemon) != 0)
    return fail("ecosd did not end well; run: ecosctl restore\n{}", read_attribute(scratch_file("log")).value_or(""));
  return measurement;
}

Result<Child> Rig::start_daemon(const std::string& settings) {
  ECOS_TRY(write_file(scratch_file("ecosd.yaml"), settings + site_settings(config_)));
  const Fd log = ECOS_TRY(open_file(scratch_file("log"), O_WRONLY | O_CREAT | O_TRUNC));
  // In a session of its own, a signal to this process's group does not reach it before it has restored.
  const std::vector<std::string> command{"setpriv",
                                         "--pdeathsig",
                                         "TERM",
                                         "setsid",
                                         find_companion("ecosd").value_or("ecosd"),
                                         "--config",
                                         scratch_file("ecosd.yaml")};
  Child daemon = ECOS_TRY(Child::start(command, {.error = log.get()}));
  const SteadyTime deadline = after(steady_now(), Seconds(20) + config_.interval * 3);
  Result<> going;
  while (going && steady_now() < deadline && !daemon.wait(Seconds(0.05))) {
    const auto status = call_daemon(config_.run_dir, {"status"}, Seconds(1)).and_then(decode<Status>);
    if (status && status->counting) return daemon;
    if (status && status->counters == "none") break;
    going = check_signals();
  }
  stop(daemon);
  ECOS_TRY(going);
  return fail("ecosd cannot count here; see: ecosctl check\n{}", read_attribute(scratch_file("log")).value_or(""));
}

Result<Measurement> Rig::run_subject(Child* daemon) {
  Measurement measurement{.start = std::chrono::system_clock::now()};
  std::uint64_t gaps = 0;
  const auto read_meters = [&] {
    meters_.request();
    meters_.collect(after(steady_now(), Seconds(0.5)));
    std::uint64_t gaps_now = 0;
    bool up = true;
    for (const EnergyReading& reading : meters_.readings()) {
      (reading.domain == EnergyDomain::dram ? measurement.dram : measurement.package) += reading.added;
      gaps_now += reading.gaps;
      up = up && reading.up;
    }
    return std::exchange(gaps, gaps_now) == gaps_now && up;
  };
  read_meters();
  measurement.package = measurement.dram = Energy();

  const SteadyTime start = steady_now();
  Child subject = ECOS_TRY(Child::start(command_, {.out = STDERR_FILENO}));
  std::optional<int> status;
  Result<> going;
  while (going && !status) {
    wait_for(signals_.get(), POLLIN, after(steady_now(), Seconds(1)));
    going = check_signals();
    status = subject.wait(Seconds(0));
    measurement.time = steady_now() - start;
    if (!read_meters()) going = fail("an energy meter failed during the run; see the kernel log");
    if (daemon != nullptr && daemon->wait(Seconds(0))) going = fail("ecosd ended during the run");
  }
  stop(subject);
  ECOS_TRY(going);
  if (status != 0)
    return fail("{} ended with status {}, so its run says nothing; mend it first", quote(name_), *status);
  return measurement;
}

Result<> Rig::check_signals() const {
  while (const auto number = next_signal(signals_)) {
    if (number != SIGCHLD) return fail("interrupted");
  }
  return {};
}

}  // namespace ecos::bench
