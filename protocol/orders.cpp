#include "ecos/protocol/orders.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "ecos/base/time.hpp"
#include "ecos/files/files.hpp"

namespace ecos {
namespace {

constexpr std::size_t longest_reason = 300;
constexpr int order_version = 1;
constexpr const char* notes_folder = "/unsaved";

std::string order_path(const std::string& state_dir, OrderKind kind) {
  return state_dir + (kind == OrderKind::pause ? "/paused" : "/limit");
}

Result<Order> parse_order(std::string_view text) {
  Json json = parse_json(text);
  if (!json.is_object() || json["format"] != "ecos-order") return fail("it is damaged");
  if (json["version"] != order_version) return fail("a later release wrote it");
  return decode_order(json);
}

}  // namespace

ECOS_JSON_FIELDS(extern, Order, until, reason, limit_w)

std::string Order::describe_terms() const {
  return (until ? " until " + format_date(*until) : "") + (reason.empty() ? "" : " (" + printable(reason) + ")");
}

Result<std::string> parse_order_reason(std::string_view text) {
  if (text.size() > longest_reason) return bad_input("the text is too long; use at most {} bytes", longest_reason);
  return std::string(trim(text));
}

Result<Order> decode_order(const Json& json) {
  Order order = ECOS_TRY(decode<Order>(json));
  // Bytes that are not UTF-8 have become three each.
  const bool possible = order.reason.size() <= 3 * longest_reason && order.limit_w.value_or(watts(1)) > Power() &&
                        order.until.value_or(Seconds()) >= Seconds() && order.until < Seconds(1e11);
  if (!possible) return bad_input("its limit, end or reason is out of range");
  return order;
}

Result<std::optional<Order>> load_order(const std::string& state_dir, OrderKind kind) {
  const std::string path = order_path(state_dir, kind);
  if (!exists(path)) return std::nullopt;
  const Result<Order> order = read_file(path, 16384).and_then(parse_order);
  if (kind == OrderKind::pause) return order.value_or(Order());
  return ECOS_TRY(at(path, order));
}

Result<> store_order(const std::string& state_dir, OrderKind kind, const std::optional<Order>& order) {
  const std::string path = order_path(state_dir, kind);
  if (!order) {
    // A read-only file system refuses even where there is no such file.
    if (::unlink(path.c_str()) != 0 && errno != ENOENT && (errno != EROFS || exists(path)))
      return fail("cannot remove {}: {}", path, errno_text());
  } else if (kind == OrderKind::pause && order == Order()) {
    // An empty file needs no block, so this works on a full disk.
    if (!(make_directories(state_dir) && open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW)))
      return fail("cannot create {}: {}", path, errno_text());
  } else {
    Json json = *order;
    json.update({{"format", "ecos-order"}, {"version", order_version}});
    ECOS_TRY(make_directories(state_dir));
    return replace_file(path, to_text(json) + '\n', Survive::power_loss);
  }
  if (const auto folder = open_file(state_dir, O_RDONLY | O_DIRECTORY)) ::fsync(folder->get());
  return {};
}

Result<> note_order(const std::string& run_dir, OrderKind kind, const std::optional<Order>& order) {
  drop_note(run_dir, kind);
  return store_order(run_dir + notes_folder, kind, order.value_or(Order{.until = Seconds(0)}));
}

std::optional<std::optional<Order>> noted_order(const std::string& run_dir, OrderKind kind) {
  const auto order = load_order(run_dir + notes_folder, kind).value_or(std::nullopt);
  if (!order) return std::nullopt;
  return std::make_optional(order->until == Seconds(0) ? std::nullopt : order);
}

void drop_note(const std::string& run_dir, OrderKind kind) {
  ::unlink(order_path(run_dir + notes_folder, kind).c_str());
}

}  // namespace ecos
