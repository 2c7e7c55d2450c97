#include <thread>

#include "ecos/base/time.hpp"
#include "ecos/clocks/restore.hpp"
#include "ecos/config/salvage.hpp"
#include "ecos/ecosctl/commands.hpp"
#include "ecos/files/background.hpp"
#include "ecos/protocol/messages.hpp"
#include "ecos/protocol/status.hpp"

namespace ecos::ctl {
namespace {

constexpr Seconds disk_patience{3};
constexpr Seconds polling_pause{0.05};

Result<RestoreReport> undo(const Journal& journal) {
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

/// What became of an order.
struct Delivery {
  /// Of the daemon, if one took it.
  std::optional<Status> status;
  bool stuck = false;
  /// Why it would not outlive a reboot.
  std::optional<std::string> unsaved;

  Result<int> exit_status() const {
    if (unsaved) return fail("the order holds, but would not outlive a reboot: {}; make state_dir writable", *unsaved);
    return 0;
  }
};

/// A daemon that is just starting or stopping holds the lock, and does not listen.
bool wait_for_daemon(const std::string& run_dir) {
  const SteadyTime deadline = after(steady_now(), daemon_timeout);
  while (!daemon_listens(run_dir)) {
    if (!daemon_runs(run_dir) || steady_now() > deadline) return false;
    std::this_thread::sleep_for(polling_pause);
  }
  return true;
}

Result<Delivery> tell_daemon(const std::string& run_dir, const Request& request) {
  Status status = ECOS_TRY(call_daemon(run_dir, request, daemon_timeout).and_then(decode<Status>));
  for (const SteadyTime deadline = after(steady_now(), disk_patience);
       status.unsaved_order && steady_now() < deadline;) {
    std::this_thread::sleep_for(polling_pause);
    status = ECOS_TRY(call_daemon(run_dir, {"status"}, daemon_timeout).and_then(decode<Status>));
  }
  return Delivery{status, status.stuck, status.unsaved_order};
}

/// The lock shows that no daemon runs, and that this user may give orders.
Result<Delivery> leave_for_next_daemon(const DaemonFolders& folders, OrderKind kind,
                                       const std::optional<Order>& order) {
  const Journal journal = ECOS_TRY(Journal::open(folders.run_dir, folders.state_dir));
  Delivery delivery;
  const Result<> noted = note_order(folders.run_dir, kind, order);
  if (kind == OrderKind::pause && order) delivery.stuck = !ECOS_TRY(undo(journal)).failed.empty();
  const Result<> stored = within(disk_patience, [folder = folders.state_dir, kind, order] {
                            return store_order(folder, kind, order);
                          }).value_or(fail("{} does not answer", folders.state_dir));
  if (stored) drop_note(folders.run_dir, kind);
  if (!stored && !noted) return fail("{}; make state_dir writable", stored.error().message);
  if (!stored) delivery.unsaved = stored.error().message;
  return delivery;
}

Result<Delivery> deliver(const Common& common, const Request& request, OrderKind kind,
                         const std::optional<Order>& order) {
  const DaemonFolders folders = salvage_daemon_config(common.config_file);
  if (wait_for_daemon(folders.run_dir)) return tell_daemon(folders.run_dir, request);
  if (!folders.doubt.empty() && !caps_may_remain(folders.run_dir)) return fail("{}", folders.doubt);
  return leave_for_next_daemon(folders, kind, order);
}

Result<Delivery> ask_only(const Common& common) {
  const std::string run_dir = salvage_daemon_config(common.config_file).run_dir;
  return Delivery{ECOS_TRY(call_daemon(run_dir, {"status"}, daemon_timeout).and_then(decode<Status>))};
}

}  // namespace

Result<int> restore(const Common& common) {
  const DaemonFolders folders = salvage_daemon_config(common.config_file);
  if (daemon_listens(folders.run_dir))
    return fail("ecosd is running and would set its caps again; lift them with: ecosctl pause");
  const RestoreReport report = ECOS_TRY(undo(ECOS_TRY(Journal::open(folders.run_dir, folders.state_dir))));
  if (!folders.doubt.empty() && report.restored.empty()) return fail("nothing was restored; {}", folders.doubt);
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
  const Order order = make_order(options);
  const Delivery delivery = ECOS_TRY(deliver(common, {paused ? "pause" : "resume", order}, OrderKind::pause,
                                             paused ? std::optional(order) : std::nullopt));
  const auto& [status, stuck, unsaved] = delivery;
  if (common.json) {
    print_json({{"paused", paused},
                {"until", order.until},
                {"reason", order.reason},
                {"daemon", status.has_value()},
                {"stuck", stuck},
                {"saved", !unsaved}});
  } else {
    const std::string pause = fmt::format("Paused: ECOS sets no cap{}{}{}.", order.until ? "" : " until ecosctl resume",
                                          order.describe_terms(), unsaved ? "" : ", even after a reboot");
    fmt::print("{}{}\n", paused ? pause : "Resumed.", status ? "" : " ecosd is not running.");
    if (status && status->power_limit) fmt::print("Power limit: {}.\n", status->power_limit->describe());
  }
  if (stuck && paused) return fail("a cap could not be lifted; see: ecosctl status");
  return delivery.exit_status();
}

Result<int> limit(const Common& common, const OrderOptions& options) {
  if (!options.limit && (options.duration || !options.reason.empty()))
    return bad_input("the limit is missing; give a power such as 450W, or none");
  const Order order = make_order(options);
  const Delivery delivery = ECOS_TRY(
      options.limit ? deliver(common, {"limit", order}, OrderKind::limit, order.as_limit()) : ask_only(common));
  const std::optional<Status>& status = delivery.status;
  std::optional<PowerLimitStatus> limit = status ? status->power_limit : std::nullopt;
  if (!status && order.limit_w) limit = {order, "command", "no_daemon", "not enforced until ecosd runs"};
  // The daemon answers an order before its next sample.
  if (limit && limit->state == "slack" && order.limit_w && status->power_w > order.limit_w)
    limit->explanation = "in force; ecosctl limit tells in a moment whether caps can hold the node at it";
  if (common.json) {
    Json json = limit.value_or(PowerLimitStatus{.state = "none"});
    json.update({{"daemon", status.has_value()}, {"power_w", status ? status->power_w : std::nullopt}});
    print_json(json);
  } else {
    fmt::print("Power limit: {}.\n", limit ? limit->describe() : "none");
  }
  if (limit && limit->limit_w && !limit->enforced && (order.limit_w || !options.limit))
    return fail("the limit is stored, but not enforced; see: {}", status ? "ecosctl status" : "systemctl status ecosd");
  return delivery.exit_status();
}

}  // namespace ecos::ctl
