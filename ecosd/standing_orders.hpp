#pragma once

#include "ecos/base/fault.hpp"
#include "ecos/ecosd/node.hpp"
#include "ecos/protocol/status.hpp"

namespace ecos {

/// What becomes of a power limit. The first four are `LimitGrip`'s.
inline constexpr std::array<std::string_view, 7> limit_state_names{"slack",     "binding", "unreachable", "no_meter",
                                                                   "observing", "paused",  "none"};

/// The operator's pause and power limit, each for as long as it stands.
class StandingOrders {
 public:
  explicit StandingOrders(const DaemonConfig& config) : config_(config) { load(); }

  /// Reads them from `state_dir` again.
  void load();
  /// Nothing withdraws one. An order holds even if it cannot be stored.
  Result<> give(OrderKind kind, std::optional<Order> order);
  /// Lets orders run out. True if one did.
  bool expire();

  const std::optional<Order>& pause() const { return pause_.standing; }
  /// The operator's, else the config's; null where none is to be enforced.
  const Order* limit() const;
  std::optional<PowerLimitStatus> limit_status(const Node& node) const;
  void add_faults(const Node& node, Faults& faults) const;

 private:
  /// An order that has run out is kept, so that a wall clock which was ahead for a moment does not end it for good.
  struct Given {
    std::optional<Order> given;
    std::optional<Order> standing;
  };

  const Order& asked_limit() const { return limit_.standing ? *limit_.standing : configured_; }

  const DaemonConfig& config_;
  Given pause_;
  Given limit_;
  Order configured_;
  std::string unreadable_;
};

}  // namespace ecos
