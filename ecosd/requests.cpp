#include "ecos/ecosd/requests.hpp"

#include "ecos/ecosd/log.hpp"
#include "ecos/protocol/messages.hpp"

namespace ecos {
namespace {

Result<Json> dispatch(Daemon& daemon, const Request& request, const Peer& peer) {
  if (request.type == "status") return Json(daemon.status());

  if (!peer.privileged) return fail("only root may send {}; try again with sudo", quote(request.type));
  if (request.type == "pause" || request.type == "resume") {
    const bool pause = request.type == "pause";
    ECOS_TRY(daemon.set_paused(pause));
    log(Severity::note, pause ? "paused by the operator" : "resumed by the operator");
    return Json(daemon.status());
  }
  return fail("ecosd {} does not know the request {}; install the same ECOS release for both sides", version(),
              quote(request.type));
}

}  // namespace

std::string answer(Daemon& daemon, std::string_view line, const Peer& peer) {
  return encode_reply(
      decode_request(line).and_then([&](const Request& request) { return dispatch(daemon, request, peer); }));
}

}  // namespace ecos
