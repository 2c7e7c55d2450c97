#include "ecos/clocks/restore.hpp"
#include "ecos/config/daemon_config.hpp"
#include "ecos/config/pause_flag.hpp"
#include "ecos/ecosctl/commands.hpp"
#include "ecos/protocol/messages.hpp"
#include "ecos/protocol/status.hpp"

namespace ecos::ctl {
namespace {

Result<RestoreReport> undo_journal(const DaemonConfig& config) {
  if (daemon_runs(config.run_dir)) {
    return fail("ecosd is running and would set its caps again; lift them with: ecosctl pause");
  }
  const Journal journal = ECOS_TRY(Journal::open(config.run_dir, config.state_dir));
  const Journal::Recovered recovered = ECOS_TRY(journal.recover());
  if (!recovered.remark.empty()) fmt::print(stderr, "ecosctl: {}\n", recovered.remark);
  RestoreReport report = ecos::restore(recovered.entries);
  if (const Result<> closed = journal.close(report.left); !closed) report.errors.push_back(closed.error().message);
  return report;
}

void print_report(const RestoreReport& report) {
  const auto line = [](const CpuSet& cpus, std::string_view what) {
    if (!cpus.empty()) fmt::print("CPUs {}: {}\n", cpus.to_string(), what);
  };
  line(report.restored, "restored");
  line(report.left_alone, "left alone, because another program or the kernel limits them");
  line(report.offline, "offline; run this again when they are back");
  line(report.failed, "still capped; see the kernel log, and run this again");
  if (report.restored.empty() && report.left_alone.empty() && report.left.empty()) fmt::print("Nothing to restore.\n");
}

}  // namespace

Result<int> restore(const Common& common) {
  const RestoreReport report = ECOS_TRY(undo_journal(salvage_daemon_config(common.config_file)));
  for (const std::string& error : report.errors) fmt::print(stderr, "ecosctl: {}\n", error);
  if (common.json) {
    print_json({{"restored", report.restored},
                {"left_alone", report.left_alone},
                {"offline", report.offline},
                {"failed", report.failed}});
  } else {
    print_report(report);
  }
  return report.failed.empty() && report.offline.empty() ? 0 : 1;
}

Result<int> set_paused(const Common& common, bool paused) {
  const DaemonConfig config = salvage_daemon_config(common.config_file);
  const auto reply = call_daemon(config.run_dir, {paused ? "pause" : "resume"}, daemon_timeout);
  bool stuck = false;
  if (reply) {
    stuck = ECOS_TRY(decode<Status>(*reply)).stuck;
  } else if (!store_paused(config.state_dir, paused) || daemon_runs(config.run_dir)) {
    return exists(socket_path(config.run_dir)) ? tl::unexpected(reply.error())
                                               : fail("cannot write in {}; run as root", config.state_dir);
  } else if (paused) {
    stuck = !ECOS_TRY(undo_journal(config)).failed.empty();
  }
  if (common.json) {
    print_json({{"paused", paused}, {"daemon", reply.has_value()}, {"stuck", stuck}});
  } else {
    fmt::print("{}{}\n", paused ? "Paused: ECOS sets no cap until ecosctl resume, even after a reboot." : "Resumed.",
               reply ? "" : " ecosd is not running.");
  }
  if (stuck && paused) return fail("a cap could not be lifted; see: ecosctl status");
  return 0;
}

}  // namespace ecos::ctl
