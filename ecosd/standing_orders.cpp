#include "ecos/ecosd/standing_orders.hpp"

#include "ecos/base/time.hpp"

namespace ecos {
namespace {

struct LimitWording {
  std::string_view explanation;
  /// Empty where nothing is amiss.
  std::string_view remedy;
};

/// Parallel to `limit_state_names`.
constexpr std::array<LimitWording, limit_state_names.size()> limit_wordings{{
    {"in force, and no cap is needed so far", ""},
    {"caps hold the node at it", ""},
    {"unreachable, for the node draws more at the lowest clocks that ECOS can set",
     "raise the limit, lower floor in the config, or take work off the node"},
    {"not enforced, for no meter tells the node's power", "see ecosctl check and the kernel log"},
    {"not enforced, for ecosd only observes", "set mode: control in the config, and reload"},
    {"not enforced while ECOS is paused", "run: ecosctl resume"},
    {"the config's is lifted", ""},
}};

std::size_t place_of(std::string_view state) {
  return static_cast<std::size_t>(std::ranges::find(limit_state_names, state) - limit_state_names.begin());
}

}  // namespace

void StandingOrders::reload() {
  configured_ = {.limit_w = config_.power_limit};
  for (Given* order : {&pause_, &limit_}) order->book.look_again();
  expire();
}

void StandingOrders::give(OrderKind kind, std::optional<Order> order) {
  (kind == OrderKind::pause ? pause_ : limit_).book.give(std::move(order));
  expire();
}

void StandingOrders::store(Seconds patience) {
  for (Given* order : {&pause_, &limit_}) order->book.store(patience);
}

std::optional<std::string> StandingOrders::unsaved() const {
  for (const Given* order : {&pause_, &limit_}) {
    if (!order->book.unsaved().empty()) return order->book.unsaved();
  }
  return std::nullopt;
}

bool StandingOrders::expire() {
  bool changed = false;
  for (Given* order : {&pause_, &limit_}) {
    const std::optional<Order>& given = order->book.order();
    const bool stands = given && given->stands(date_now());
    if (stands ? order->standing == given : !order->standing) continue;
    order->standing = stands ? given : std::nullopt;
    changed = true;
  }
  return changed;
}

const Order* StandingOrders::limit() const {
  return asked_limit().limit_w && config_.mode != Mode::observe && !pause() ? &asked_limit() : nullptr;
}

std::optional<PowerLimitStatus> StandingOrders::limit_status(const Node& node) const {
  if (!asked_limit().limit_w && !config_.power_limit) return std::nullopt;
  const LimitGrip grip =
      !node.counters.meters_processors() ? LimitGrip::no_meter : node.governor.last_decision().power_limit.grip;
  auto state = static_cast<std::size_t>(grip);
  if (pause()) state = place_of("paused");
  if (config_.mode == Mode::observe) state = place_of("observing");
  if (!asked_limit().limit_w) state = place_of("none");
  return PowerLimitStatus{asked_limit(), limit_.standing ? "command" : "config",
                          std::string(limit_state_names.at(state)), std::string(limit_wordings.at(state).explanation),
                          state <= static_cast<std::size_t>(LimitGrip::binding)};
}

void StandingOrders::add_faults(const Node& node, Faults& faults) const {
  if (const auto cause = unsaved()) {
    faults.push_back({"order_unsaved", Severity::warning,
                      "the operator's last order holds, but would not outlive a reboot: " + *cause,
                      "make state_dir writable; ECOS keeps trying"});
  }
  if (!limit_.book.unreadable().empty())
    faults.push_back({"limit_file", Severity::error,
                      "the power limit that was ordered is lost: " + limit_.book.unreadable(),
                      "order it again with ecosctl limit"});
  const auto status = limit_status(node);
  if (!status || status->enforced || !status->limit_w) return;
  faults.push_back({"power_limit_" + status->state, limit() ? Severity::error : Severity::warning,
                    fmt::format("the power limit of {} is {}", show(status->limit_w), status->explanation),
                    std::string(limit_wordings.at(place_of(status->state)).remedy)});
}

}  // namespace ecos
