#pragma once

#include <memory>
#include <vector>

#include "ecos/ecosd/jobs/jobs.hpp"
#include "ecos/ecosd/metrics/exporter.hpp"
#include "ecos/ecosd/metrics/tally.hpp"
#include "ecos/ecosd/node.hpp"
#include "ecos/ecosd/recorder.hpp"
#include "ecos/ecosd/standing_orders.hpp"

namespace ecos {

/// The control loop's state. `Service` decides when its methods run; all run on one thread.
class Daemon {
 public:
  /// Takes the node's lock, and undoes what an earlier run left.
  static Result<std::unique_ptr<Daemon>> start(const DaemonConfig& config);
  Daemon(DaemonConfig config, Topology topology, Journal journal, std::vector<JournalEntry> recovered);

  /// Whether the tick that is due can pass without a sample. It then counts as done.
  bool rest();
  void tick(std::int64_t index);
  /// Fails, and changes nothing, if the new config moves a folder.
  Result<> reconfigure(const DaemonConfig& config);
  /// Nothing withdraws the order. A pause lifts all caps at once.
  void take_order(OrderKind kind, std::optional<Order> order);
  /// Ends what has run out or died. Call it about every second.
  void maintain();
  /// Before it returns, the caps that the step must not run under are lifted.
  Result<StepAdmission> start_step(const StepStart& request, Sent sent);
  /// Due after every change to the jobs.
  void update_constraints();
  /// Lifts all caps for good.
  RestoreReport stop();

  const DaemonConfig& config() const { return config_; }
  Jobs& jobs() { return jobs_; }
  Node& node() { return node_; }
  const Exporter& exporter() const { return exporter_; }
  bool paused() const { return orders_.pause().has_value(); }
  /// `asker` is a user's id, or nothing for root.
  Status status(std::optional<std::int64_t> asker = std::nullopt) const;
  Faults faults() const;

 private:
  /// Whether a power limit holds the clocks, so that no job may lift a cap.
  bool limited() const {
    return orders_.limit() != nullptr && node_.governor.last_decision().power_limit.holds_clocks();
  }
  bool page_due(SteadyTime now) const { return after(now, config_.interval / 20) >= next_page_; }
  void rebuild();
  void restart_trace();
  void publish();

  DaemonConfig config_;
  Node node_;
  StandingOrders orders_{config_};
  /// By CPU.
  std::vector<Constraint> constraints_;
  /// By domain: the caps during the last sample.
  std::vector<CapInForce> ran_under_;
  Tally tally_;
  Jobs jobs_{config_, node_, tally_};
  Exporter exporter_;
  std::unique_ptr<Recorder> recorder_;
  SteadyTime next_page_;
  /// Ticks that may yet pass without a sample.
  int rest_ = 0;
};

}  // namespace ecos
