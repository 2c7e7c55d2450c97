#pragma once

#include <future>

#include "ecos/config/daemon_config.hpp"
#include "ecos/protocol/orders.hpp"

namespace ecos {

/// The last order of one kind, and its way to the disk. Nothing here waits long for `state_dir`.
class OrderBook {
 public:
  OrderBook(const DaemonConfig& config, OrderKind kind);

  /// Also one that has run out, so that a wall clock which was ahead for a moment does not end it for good.
  const std::optional<Order>& order() const { return order_; }
  /// Takes an order that someone has put into `state_dir`, if there is none. It never drops one.
  void look_again();
  /// Nothing withdraws the order. It holds at once.
  void give(std::optional<Order> order);
  /// Goes on storing, and tries again what has failed. Call it about every second.
  void store(Seconds patience);

  /// Why the order would not outlive a reboot, and why a stored one could not be read; empty if all is well.
  const std::string& unsaved() const { return unsaved_; }
  const std::string& unreadable() const { return unreadable_; }

 private:
  const DaemonConfig& config_;
  OrderKind kind_;
  std::optional<Order> order_;
  std::string unsaved_;
  std::string unreadable_;
  /// The write that is under way, and what it writes.
  std::future<Result<>> writing_;
  std::optional<Order> written_;
  SteadyTime next_attempt_;
};

}  // namespace ecos
