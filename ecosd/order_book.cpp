#include "ecos/ecosd/order_book.hpp"

#include "ecos/base/time.hpp"
#include "ecos/files/background.hpp"

namespace ecos {
namespace {

constexpr Seconds order_retry{2};

}  // namespace

OrderBook::OrderBook(const DaemonConfig& config, OrderKind kind) : config_(config), kind_(kind) {
  if (const auto noted = noted_order(config_.run_dir, kind_)) {
    give(*noted);
    return;
  }
  const auto stored = load_order(config_.state_dir, kind_);
  order_ = stored.value_or(std::nullopt);
  if (!stored) unreadable_ = stored.error().message;
}

void OrderBook::look_again() {
  if (order_ || !unsaved_.empty()) return;
  const auto stored =
      within(Seconds(0.2), [folder = config_.state_dir, kind = kind_] { return load_order(folder, kind); });
  if (!stored) return;
  order_ = stored->value_or(std::nullopt);
  unreadable_ = *stored ? "" : stored->error().message;
}

void OrderBook::give(std::optional<Order> order) {
  order_ = std::move(order);
  unreadable_.clear();
  unsaved_ = config_.state_dir + " does not answer";
  next_attempt_ = {};
  // With run_dir full too, the order lives in memory alone until state_dir takes it.
  std::ignore = note_order(config_.run_dir, kind_, order_);
}

void OrderBook::store(Seconds patience) {
  if (!writing_.valid()) {
    if (unsaved_.empty() || steady_now() < next_attempt_) return;
    written_ = order_;
    writing_ = in_background(
        [folder = config_.state_dir, kind = kind_, order = order_] { return store_order(folder, kind, order); });
  }
  if (writing_.wait_for(patience) != std::future_status::ready) return;
  const Result<> stored = writing_.get();
  if (written_ != order_) return;
  unsaved_ = stored ? "" : stored.error().message;
  next_attempt_ = after(steady_now(), order_retry);
  if (stored) drop_note(config_.run_dir, kind_);
}

}  // namespace ecos
