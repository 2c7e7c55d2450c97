#pragma once

#include "ecos/base/fault.hpp"
#include "ecos/ecosd/node.hpp"
#include "ecos/ecosd/order_book.hpp"
#include "ecos/protocol/status.hpp"

namespace ecos {

/// What becomes of a power limit. The first four are `LimitGrip`'s.
inline constexpr std::array<std::string_view, 7> limit_state_names{"slack",     "binding", "unreachable", "no_meter",
                                                                   "observing", "paused",  "none"};

/// The operator's pause and power limit, each for as long as it stands.
class StandingOrders {
 public:
  explicit StandingOrders(const DaemonConfig& config) : config_(config), configured_{.limit_w = config.power_limit} {
    expire();
  }

  /// After a new config.
  void reload();
  /// Nothing withdraws one. An order holds even if it cannot be stored.
  void give(OrderKind kind, std::optional<Order> order);
  void store(Seconds patience);
  /// Why the last orders would not outlive a reboot.
  std::optional<std::string> unsaved() const;
  /// Lets orders run out. True if one did.
  bool expire();

  const std::optional<Order>& pause() const { return pause_.standing; }
  /// The operator's, else the config's; null where none is to be enforced.
  const Order* limit() const;
  std::optional<PowerLimitStatus> limit_status(const Node& node) const;
  void add_faults(const Node& node, Faults& faults) const;

 private:
  struct Given {
    OrderBook book;
    std::optional<Order> standing;
  };

  const Order& asked_limit() const { return limit_.standing ? *limit_.standing : configured_; }

  const DaemonConfig& config_;
  Given pause_{{config_, OrderKind::pause}};
  Given limit_{{config_, OrderKind::limit}};
  Order configured_;
};

}  // namespace ecos
