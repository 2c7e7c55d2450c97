#include "ecos/base/time.hpp"
#include "ecos/clocks/restore.hpp"
#include "ecos/config/daemon_config.hpp"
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

Order make_order(const OrderOptions& options) {
  return {options.duration ? std::optional(date_now() + *options.duration) : std::nullopt, options.reason,
          options.limit.value_or(std::nullopt)};
}

/// Gives the order to the daemon, whose status is the result, or else leaves it for the next one.
Result<std::optional<Status>> deliver(const DaemonConfig& config, const Request& request, OrderKind kind,
                                      const std::optional<Order>& order) {
  const auto reply = call_daemon(config.run_dir, request, daemon_timeout);
  if (reply) return ECOS_TRY(decode<Status>(*reply));
  if (store_order(config.state_dir, kind, order) && !daemon_runs(config.run_dir)) return std::nullopt;
  if (exists(socket_path(config.run_dir))) return tl::unexpected(reply.error());
  return fail("cannot write in {}; run as root", config.state_dir);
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

Result<int> set_paused(const Common& common, bool paused, const OrderOptions& options) {
  const DaemonConfig config = salvage_daemon_config(common.config_file);
  const Order order = make_order(options);
  const auto status = ECOS_TRY(deliver(config, {paused ? "pause" : "resume", order}, OrderKind::pause,
                                       paused ? std::optional(order) : std::nullopt));
  const bool stuck = status ? status->stuck : paused && !ECOS_TRY(undo_journal(config)).failed.empty();
  if (common.json) {
    print_json({{"paused", paused},
                {"until", order.until},
                {"reason", order.reason},
                {"daemon", status.has_value()},
                {"stuck", stuck}});
  } else {
    const std::string pause = fmt::format("Paused: ECOS sets no cap{}{}, even after a reboot.",
                                          order.until ? "" : " until ecosctl resume", order.describe_terms());
    fmt::print("{}{}\n", paused ? pause : "Resumed.", status ? "" : " ecosd is not running.");
    if (status && status->power_limit) fmt::print("Power limit: {}.\n", status->power_limit->describe());
  }
  if (stuck && paused) return fail("a cap could not be lifted; see: ecosctl status");
  return 0;
}

Result<int> limit(const Common& common, const OrderOptions& options) {
  if (!options.limit && (options.duration || !options.reason.empty()))
    return bad_input("the limit is missing; give a power such as 450W, or none");
  const DaemonConfig config = salvage_daemon_config(common.config_file);
  const Order order = make_order(options);
  const auto status = options.limit
                          ? ECOS_TRY(deliver(config, {"limit", order}, OrderKind::limit, order.as_limit()))
                          : ECOS_TRY(call_daemon(config.run_dir, {"status"}, daemon_timeout).and_then(decode<Status>));
  std::optional<PowerLimitStatus> limit = status ? status->power_limit : std::nullopt;
  if (!status && order.limit_w) limit = {order, "command", "no_daemon", "not enforced until ecosd runs"};
  if (common.json) {
    Json json = limit.value_or(PowerLimitStatus{.state = "none"});
    json.update({{"daemon", status.has_value()}, {"power_w", status ? status->power_w : std::nullopt}});
    print_json(json);
  } else {
    fmt::print("Power limit: {}.\n", limit ? limit->describe() : "none");
  }
  if (limit && limit->limit_w && !limit->enforced && (order.limit_w || !options.limit))
    return fail("the limit is stored, but not enforced; see: {}", status ? "ecosctl status" : "systemctl status ecosd");
  return 0;
}

}  // namespace ecos::ctl
