#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/clocks/journal.hpp"
#include "ecos/config/salvage.hpp"
#include "ecos/ecosctl/commands.hpp"
#include "ecos/output/probe.hpp"
#include "ecos/protocol/messages.hpp"
#include "ecos/protocol/status.hpp"

namespace ecos::ctl {
namespace {

/// Records wait for a moment after every job, and a node's jobs may all end at once.
constexpr std::size_t records_for_warning = 100;
constexpr std::size_t records_for_critical = 10'000;

std::string_view check_of(std::string_view fault) {
  const auto has = [&](std::string_view part) { return fault.find(part) != std::string_view::npos; };
  if (has("records")) return "records";
  if (has("energy") || has("unmetered")) return "meters";
  if (has("counters") || has("stall")) return "counters";
  return has("cap") || has("limit") || has("write") || has("journal") || has("uncore") || has("cpufreq") ? "limits"
                                                                                                         : "daemon";
}

std::optional<Power> metered_power(const Status& status) {
  std::optional<Power> sum;
  for (const SocketStatus& socket : status.sockets) {
    if (socket.package_w) sum = sum.value_or(Power()) + *socket.package_w + socket.dram_w.value_or(Power());
  }
  return status.node_w ? status.node_w : sum;
}

void judge_status(const Status& status, Probe& probe) {
  for (const FaultStatus& fault : status.faults) {
    // A note, such as that a job has borrowed the counters, is no trouble.
    if (fault.severity == "error" || fault.severity == "warning")
      probe.note(fault.severity == "error" ? Health::critical : Health::warning, check_of(fault.id), fault.message);
  }
  const std::size_t waiting = status.waiting_records.value_or(0);
  if (waiting > records_for_warning)
    probe.note(waiting > records_for_critical ? Health::critical : Health::warning, "records",
               fmt::format("{} job records wait to be written", waiting));
  probe.note(Health::ok, "daemon",
             fmt::format("ecosd {} in mode {}{}, counters: {}", status.version, status.mode,
                         status.paused ? ", paused" : "", status.counters));

  const auto power = metered_power(status);
  const auto capped =
      std::ranges::count_if(status.cores, [](const CoreStatus& core) { return core.cap_hz.has_value(); });
  probe.measure("stuck", status.stuck ? 1 : 0, "", ";0;0;1");
  probe.measure("counting", status.counting ? 1 : 0, "", ";;0;1");
  probe.measure("capped_cores", static_cast<double>(capped), "", fmt::format(";;0;{}", status.cores.size()));
  probe.measure("watts", power ? std::optional(std::round(power->si())) : std::nullopt, "", ";;0");
  probe.measure("waiting_records", status.waiting_records, "",
                fmt::format("{};{};0", records_for_warning, records_for_critical));
  probe.measure("ticks", static_cast<double>(status.ticks), "c");
}

}  // namespace

Result<int> health(const Common& common) {
  Probe probe("ECOS");
  const DaemonFolders folders = salvage_daemon_config(common.config_file);
  const SteadyTime start = steady_now();
  const Result<Json> reply = call_daemon(folders.run_dir, {"status"}, daemon_timeout);
  const Result<Status> status = reply.and_then(decode<Status>);
  const bool listens = reply || daemon_listens(folders.run_dir);
  probe.measure("up", reply ? 1 : 0, "", ";1:;0;1");
  if (status) {
    judge_status(*status, probe);
    probe.measure("time", Seconds(steady_now() - start).count(), "s", ";;0");
  } else if (reply || (!listens && !folders.doubt.empty())) {
    probe.note(Health::unknown, "daemon", folders.explain(status.error()).message);
  } else {
    probe.note(Health::critical, "daemon",
               listens ? "ecosd does not answer: " + reply.error().message : "ecosd does not run");
    if (!listens && caps_may_remain(folders.run_dir))
      probe.note(Health::critical, "limits", "it may have left caps behind; lift them with: ecosctl restore");
  }
  return probe.print(common.json);
}

}  // namespace ecos::ctl
