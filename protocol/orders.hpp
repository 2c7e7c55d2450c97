#pragma once

#include "ecos/base/json.hpp"
#include "ecos/base/parse.hpp"

// What the operator orders with ecosctl. Each order is a file in `state_dir`, so that it can be given without a daemon
// and outlives a reboot. docs/reference/formats.md describes them.
namespace ecos {

enum class OrderKind : std::uint8_t { pause, limit };

/// Field names are the JSON keys.
struct Order {
  /// A date. Nothing lasts until it is withdrawn.
  std::optional<Seconds> until;
  std::string reason;
  /// Of a power limit. Nothing lifts the config's.
  std::optional<Power> limit_w;

  bool stands(Seconds date) const { return !until || date < *until; }
  /// No limit for an unlimited time is no order, but the end of one.
  std::optional<Order> as_limit() const { return limit_w || until ? std::optional(*this) : std::nullopt; }
  /// " until 2027-01-10T06:00:00Z (heat wave)", or as much of that as there is.
  std::string describe_terms() const;
  bool operator==(const Order&) const = default;
};
ECOS_JSON_DECLARE(Order)

Result<std::string> parse_order_reason(std::string_view text);
/// Takes JSON from outside.
Result<Order> decode_order(const Json& json);

/// Also one that has run out. A pause that cannot be read is still a pause.
Result<std::optional<Order>> load_order(const std::string& state_dir, OrderKind kind);
/// Nothing withdraws the order.
Result<> store_order(const std::string& state_dir, OrderKind kind, const std::optional<Order>& order);

/// Until `state_dir` has taken an order or a withdrawal, a note in `run_dir` stands for it.
Result<> note_order(const std::string& run_dir, OrderKind kind, const std::optional<Order>& order);
/// The outer nothing means that there is no note.
std::optional<std::optional<Order>> noted_order(const std::string& run_dir, OrderKind kind);
void drop_note(const std::string& run_dir, OrderKind kind);

}  // namespace ecos
