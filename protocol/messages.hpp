#pragma once

#include <string>

#include "ecos/base/json.hpp"
#include "ecos/base/result.hpp"

// The daemon's socket: a connection carries one request and one reply, each a line of JSON. See
// docs/reference/formats.md.
namespace ecos {

inline constexpr int protocol_version = 1;
inline constexpr std::size_t max_request_bytes = 16384;
inline constexpr std::size_t max_reply_bytes = 4U << 20U;

inline std::string socket_path(const std::string& run_dir) { return run_dir + "/ecosd.sock"; }

struct Request {
  std::string type;
  Json body = Json::object();
};

std::string encode_request(const Request& request);
/// Takes any bytes.
Result<Request> decode_request(std::string_view line);
std::string encode_reply(const Result<Json>& reply);
Result<Json> decode_reply(std::string_view line);

/// False only if it is certain that nothing listens. Any user can tell that.
bool daemon_listens(const std::string& run_dir);
/// Sends a request and returns the reply's body, all within the timeout.
Result<Json> call_daemon(const std::string& run_dir, const Request& request, Seconds timeout);

}  // namespace ecos
