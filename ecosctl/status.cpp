#include "ecos/protocol/status.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <map>
#include <thread>

#include "ecos/base/time.hpp"
#include "ecos/clocks/journal.hpp"
#include "ecos/config/salvage.hpp"
#include "ecos/ecosctl/commands.hpp"
#include "ecos/output/table.hpp"
#include "ecos/protocol/messages.hpp"

namespace ecos::ctl {
namespace {

Result<Status> fetch(const Common& common) {
  const DaemonFolders folders = salvage_daemon_config(common.config_file);
  const auto reply = call_daemon(folders.run_dir, {"status"}, daemon_timeout);
  if (reply) return decode<Status>(*reply);
  if (caps_may_remain(folders.run_dir) && !daemon_listens(folders.run_dir)) {
    return fail("{}\nit may have left caps behind; lift them with: ecosctl restore", reply.error().message);
  }
  return tl::unexpected(folders.explain(reply.error()));
}

std::string show_cap(std::optional<Frequency> cap) { return cap ? show(cap) : "none"; }

std::string heading(const Status& status) {
  std::string activity = status.mode == "survey" ? "surveying" : "observing";
  if (status.mode == "control") {
    activity = "policy " + status.policy;
    if (status.policy == "budget") activity += ", max slowdown " + show_percent(status.max_slowdown);
  }
  if (status.paused) activity += ", PAUSED" + status.pause.value_or(Order()).describe_terms();
  std::string text = fmt::format(
      "ecosd {} on {}: {}, every {}\n{}; counters: {}{}; CPUFreq: {}; uncore: {}; metrics: {}\n", status.version,
      printable(status.host), activity, show(status.interval_s), printable(status.node_type), status.counters,
      status.counts_flops ? ", with flops" : "", status.driver,
      status.uncore == "none" ? "none to limit" : status.uncore, status.metrics.value_or("none"));
  if (status.node_w) text += fmt::format("node power: {}\n", show(status.node_w));
  if (status.power_limit) {
    text += fmt::format("power limit: {}{}\n", status.power_limit->describe(),
                        status.power_w ? "; now " + show(status.power_w) : "");
  }
  for (const FaultStatus& fault : status.faults) {
    text += fmt::format("{}: {}\n  remedy: {}\n", fault.severity, printable(fault.message), printable(fault.remedy));
  }
  return text;
}

std::string socket_table(const Status& status) {
  Table table({">SOCKET", ">RUNNING", ">STALLS", ">CLOCK", ">CAP", ">CAPPED CORES", ">PACKAGE", ">DRAM"});
  for (const SocketStatus& socket : status.sockets) {
    table.add({std::to_string(socket.socket), status.counting ? std::to_string(socket.active_threads) : "-",
               show_percent(socket.stall_ratio, 0), show(socket.clock_hz), show_cap(socket.cap_hz),
               std::to_string(socket.capped_cores), show(socket.package_w), show(socket.dram_w)});
  }
  return table.to_string();
}

/// With the empty line that follows it; nothing where the knob is off or absent.
std::string uncore_table(const Status& status) {
  Table table({">SOCKET", ">UNCORE CAP", ">BASELINE", "REASON", "CPUS"});
  for (const UncoreStatus& uncore : status.uncores) {
    table.add({std::to_string(uncore.socket), show_cap(uncore.cap_hz), show(uncore.baseline_hz), uncore.explanation,
               uncore.cpus.to_string()});
  }
  return status.uncores.empty() ? "" : table.to_string() + '\n';
}

/// With the empty line that follows it; nothing on a node without GPUs.
std::string gpu_table(const Status& status) {
  Table table({"GPU", ">POWER"});
  for (const GpuStatus& gpu : status.gpus) table.add({gpu.gpu, show(gpu.power_w)});
  return status.gpus.empty() ? "" : table.to_string() + '\n';
}

/// With the empty line that follows it; nothing on an idle node.
std::string work_table(const Status& status) {
  Table table({"JOB", "PROGRESS IN", ">EST. WAITING", ">IMBALANCE", "CPUS"});
  for (const WorkStatus& work : status.work) {
    table.add({work.id.value_or(work.job ? std::to_string(*work.job) : "no job"),
               work.suspended ? "suspended" : work.describe_measure(), show_percent(work.estimated_waiting, 0),
               show_percent(work.imbalance, 0), work.cpus.to_string()});
  }
  return status.work.empty() ? "" : table.to_string() + '\n';
}

std::string core_table(const Status& status) {
  Table table({">SOCKET", ">CORE", "CPUS", ">STALLS", ">EST. WAITING", ">CLOCK", ">CAP", "REASON"});
  for (const CoreStatus& core : status.cores) {
    table.add({std::to_string(core.socket), std::to_string(core.core), core.cpus.to_string(),
               show_percent(core.stall_ratio, 0), show_percent(core.estimated_waiting, 0), show(core.clock_hz),
               show_cap(core.cap_hz), core.explanation});
  }
  return table.to_string();
}

/// Cores with the same cap for the same reason share a row, so that a large node fits a screen.
std::string grouped_core_table(const Status& status) {
  std::map<std::tuple<std::size_t, std::optional<Frequency>, std::string>, CpuSet> groups;
  for (const CoreStatus& core : status.cores) groups[{core.socket, core.cap_hz, core.explanation}].add(core.cpus);
  Table table({">SOCKET", ">CAP", "REASON", "CPUS"});
  for (const auto& [key, cpus] : groups) {
    table.add({std::to_string(std::get<0>(key)), show_cap(std::get<1>(key)), std::get<2>(key), cpus.to_string()});
  }
  return table.to_string();
}

void draw_screen(const Status& status) {
  winsize size{.ws_row = 24, .ws_col = 80};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  std::string text = heading(status) + '\n' + socket_table(status) + '\n' + uncore_table(status);
  // The cores come first where a node has many jobs.
  if (status.work.size() * 4 <= std::max<std::size_t>(size.ws_row, 24)) text += work_table(status);
  const bool fits = split(text, '\n').size() + status.cores.size() + 2 <= size.ws_row;
  text += fits ? core_table(status) : grouped_core_table(status);
  std::string screen = "\x1b[H";
  const auto lines = split(text, '\n');
  for (std::size_t row = 0; row + 1 < std::min<std::size_t>(lines.size(), std::max<std::size_t>(size.ws_row, 24));
       ++row) {
    screen += fmt::format("{}\x1b[K\n", lines[row].substr(0, std::max<std::size_t>(size.ws_col, 40) - 1));
  }
  fmt::print("{}\x1b[J", screen);
}

void print_line(const Status& status, Seconds time) {
  std::string line = fmt::format("{:4.0f} s", time.count());
  for (const SocketStatus& socket : status.sockets) {
    const auto power =
        socket.package_w ? std::optional(*socket.package_w + socket.dram_w.value_or(Power())) : std::nullopt;
    line += fmt::format(" | socket {}: stalls {:>4}, clock {:>8}, {:>5}", socket.socket,
                        show_percent(socket.stall_ratio, 0), show(socket.clock_hz), show(power));
  }
  fmt::print("{}\n", line);
}

}  // namespace

Result<int> status(const Common& common) {
  const Status status = ECOS_TRY(fetch(common));
  if (common.json) print_json(status);
  if (!common.json)
    fmt::print("{}\n{}\n{}{}{}{}", heading(status), socket_table(status), uncore_table(status), gpu_table(status),
               work_table(status), core_table(status));
  return status.stuck ? 1 : 0;
}

Result<int> top(const Common& common, const TopOptions& options) {
  const SteadyTime start = steady_now();
  for (int shown = 0; options.count == 0 || shown < options.count; ++shown) {
    std::this_thread::sleep_until(after(start, options.every * shown));
    const Status status = ECOS_TRY(fetch(common));
    if (common.json) {
      fmt::print("{}\n", to_text(status));
    } else if (options.lines || ::isatty(STDOUT_FILENO) == 0) {
      print_line(status, options.every * shown);
    } else {
      draw_screen(status);
    }
    if (std::fflush(stdout) != 0) break;
  }
  return 0;
}

}  // namespace ecos::ctl
