#include "ecos/protocol/messages.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"
#include "ecos/process/process.hpp"

namespace ecos {
namespace {

Result<Json> decode_envelope(std::string_view line) {
  Json json = parse_json(line);
  if (!json.is_object() || !json["version"].is_number_integer()) return bad_input("not an ECOS message");
  if (json["version"] != protocol_version) {
    return fail("the other side speaks protocol version {} and this one {}; install the same ECOS release for both",
                to_text(json["version"]), protocol_version);
  }
  return json;
}

Result<Fd> connect_to(const std::string& path, Seconds timeout) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  path.copy(std::data(address.sun_path), sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) return fail("cannot open a socket: {}", errno_text());
  // This bounds the wait for a place in the daemon's queue, too.
  const auto microseconds = std::max<std::int64_t>(std::chrono::round<std::chrono::microseconds>(timeout).count(), 1);
  const timeval limit{.tv_sec = microseconds / 1'000'000, .tv_usec = microseconds % 1'000'000};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return socket;
  if (errno == ENOENT || errno == ECONNREFUSED) {
    return fail("ecosd is not running (nothing listens at {}); start it with: systemctl start ecosd", path);
  }
  return fail("cannot reach ecosd at {}: {}", path, errno_text());
}

}  // namespace

std::string encode_request(const Request& request) {
  return to_text({{"version", protocol_version}, {"type", request.type}, {"body", request.body}}) + '\n';
}

Result<Request> decode_request(std::string_view line) {
  if (line.size() > max_request_bytes) return bad_input("a request may hold at most {} bytes", max_request_bytes);
  Json json = ECOS_TRY(decode_envelope(line));
  if (!json["type"].is_string()) return bad_input("the request has no type");
  return Request{json["type"], json["body"].is_object() ? std::move(json["body"]) : Json::object()};
}

std::string encode_reply(const Result<Json>& reply) {
  if (reply) return to_text({{"version", protocol_version}, {"body", *reply}}) + '\n';
  return to_text({{"version", protocol_version}, {"error", reply.error().message}}) + '\n';
}

Result<Json> decode_reply(std::string_view line) {
  auto json = decode_envelope(line);
  if (!json) return fail("ecosd's answer cannot be read: {}", json.error().message);
  if ((*json)["error"].is_string()) return fail("{}", printable((*json)["error"].get<std::string>()));
  return Result<Json>(tl::in_place, std::move((*json)["body"]));
}

bool daemon_listens(const std::string& run_dir) {
  return connect_to(socket_path(run_dir), Seconds(0.1)) || (errno != ENOENT && errno != ECONNREFUSED);
}

Result<Json> call_daemon(const std::string& run_dir, const Request& request, Seconds timeout) {
  const SteadyTime deadline = after(steady_now(), timeout);
  const Fd socket = ECOS_TRY(connect_to(socket_path(run_dir), timeout));
  const std::string line = encode_request(request);
  // If this fails, the daemon has closed the connection, and its reason is waiting to be read.
  ::send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT);

  std::string reply;
  std::array<char, 16384> block;
  while (!reply.ends_with('\n') && reply.size() <= max_reply_bytes) {
    if (!wait_for(socket.get(), POLLIN, deadline) || steady_now() > deadline) {
      return fail("ecosd does not answer within {}; see: systemctl status ecosd", show(timeout));
    }
    const ssize_t count = ::recv(socket.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (count <= 0) return fail("ecosd closed the connection without an answer; try again");
    reply.append(block.data(), static_cast<std::size_t>(count));
  }
  return decode_reply(reply);
}

}  // namespace ecos
