#include "ecos/ecosd/service/service.hpp"

#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include <csignal>

#include "ecos/base/time.hpp"
#include "ecos/ecosd/log.hpp"
#include "ecos/ecosd/service/requests.hpp"
#include "ecos/ecosd/service/ticker.hpp"
#include "ecos/process/process.hpp"
#include "ecos/protocol/messages.hpp"

namespace ecos {
namespace {

/// How often faults are gathered and systemd is told, at most and at least.
constexpr Seconds report_period{0.2};
constexpr Seconds longest_wait{1};

std::string summary(const Daemon& daemon) {
  const DaemonConfig& config = daemon.config();
  if (config.mode == Mode::observe) return "observing";
  if (daemon.paused()) return "paused";
  if (config.mode == Mode::survey) return "surveying";
  return fmt::format("controlling with policy {}", policy_names.of(config.governor.policy));
}

class Service {
 public:
  Service(Daemon& daemon, ControlSocket socket, Fd signals, std::optional<std::string> config_file)
      : daemon_(daemon),
        socket_(std::move(socket)),
        signals_(std::move(signals)),
        config_file_(std::move(config_file)) {}

  void run() {
    report();
    ::sd_notify(0, "READY=1");
    schedule();
    while (wait()) {
      // Requests that waited while the daemon hung must come before the energy of that time is shared out.
      if (steady_now() > after(next_report_, longest_wait)) take_pending_requests(daemon_);
      last_tick_ = steady_now();
      if (!daemon_.rest()) daemon_.tick(next_.index);
      schedule();
    }
    ::sd_notify(0, "STOPPING=1");
    socket_.remove();
  }

 private:
  void schedule() {
    next_ = next_tick(daemon_.config().interval, std::chrono::system_clock::now(), steady_now(), last_tick_);
  }

  /// Serves the socket until the next tick is due. False when it is time to stop.
  bool wait() {
    const ControlSocket::Handler handler = [this](std::string_view line, const Peer& peer) {
      return answer(daemon_, line, peer);
    };
    do {
      if (steady_now() >= next_report_) report();
      if (!socket_.serve(std::min(next_.due, after(steady_now(), longest_wait)), signals_, handler)) continue;
      if (next_signal(signals_) != SIGHUP) return false;
      reload();
    } while (steady_now() < next_.due);
    return true;
  }

  /// The watchdog is fed from here, so it stops being fed when the loop stops, however long the interval is.
  void report() {
    next_report_ = after(steady_now(), report_period);
    take_pending_requests(daemon_);
    daemon_.maintain();
    const Faults faults = daemon_.faults();
    fault_log_.update(faults, steady_now());
    std::string line = summary(daemon_);
    if (reload_refused_) line += "; the last reload was refused";
    if (!faults.empty()) line += "; " + printable(faults.front().message);
    if (line != status_line_) ::sd_notifyf(0, "STATUS=%s", line.c_str());
    status_line_ = std::move(line);
    if (watched_) ::sd_notify(0, "WATCHDOG=1");
  }

  void reload() {
    ::sd_notify(0, "RELOADING=1");
    const Result<> taken = load_daemon_config(config_file_).and_then([&](const DaemonConfig& config) {
      return daemon_.reconfigure(config);
    });
    reload_refused_ = !taken;
    if (taken) log(Severity::note, "reloaded the config: " + summary(daemon_));
    if (!taken) log(Severity::error, taken.error().message + "\nkeeping the old config");
    schedule();
    report();
    ::sd_notify(0, "READY=1");
  }

  Daemon& daemon_;
  ControlSocket socket_;
  Fd signals_;
  std::optional<std::string> config_file_;
  bool watched_ = ::sd_watchdog_enabled(0, nullptr) > 0;
  FaultLog fault_log_;
  std::string status_line_;
  bool reload_refused_ = false;
  Tick next_;
  SteadyTime last_tick_ = steady_now();
  SteadyTime next_report_;
};

int finish(Daemon& daemon) {
  const RestoreReport report = daemon.stop();
  for (const std::string& error : report.errors) log(Severity::error, error);
  if (!report.offline.empty()) {
    log(Severity::warning, fmt::format("CPUs {} are offline with a cap; run ecosctl restore when they are back",
                                       report.offline.to_string()));
  }
  if (!report.failed.empty()) {
    log(Severity::error, fmt::format("CPUs {} keep a cap; run ecosctl restore", report.failed.to_string()));
    return 1;
  }
  log(Severity::note, "stopped");
  return 0;
}

}  // namespace

Result<int> run_service(const std::optional<std::string>& config_file) {
  // Before any thread starts, so that all of them inherit the mask.
  Fd signals = ECOS_TRY(catch_signals({SIGTERM, SIGINT, SIGQUIT, SIGHUP}));
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  ::umask(022);
  raise_descriptor_limit();

  const DaemonConfig config = ECOS_TRY(load_daemon_config(config_file));
  const std::unique_ptr<Daemon> daemon = ECOS_TRY(Daemon::start(config));
  ControlSocket socket = ECOS_TRY(ControlSocket::listen(socket_path(config.run_dir)));
  const Status status = daemon->status();
  log(Severity::note,
      fmt::format("version {} on {}: {}; counters: {}; CPUFreq driver: {}; metrics: {}", status.version,
                  status.node_type, summary(*daemon), status.counters, status.driver, status.metrics.value_or("none")));
  try {
    Service(*daemon, std::move(socket), std::move(signals), config_file).run();
  } catch (const std::exception&) {
    finish(*daemon);
    throw;
  }
  return finish(*daemon);
}

}  // namespace ecos
