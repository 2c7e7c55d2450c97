#include "ecos/ecosd/service/requests.hpp"

#include <unistd.h>

#include "ecos/base/time.hpp"
#include "ecos/ecosd/log.hpp"
#include "ecos/protocol/messages.hpp"

namespace ecos {
namespace {

Result<Json> reply_with(Json body) { return Result<Json>(tl::in_place, std::move(body)); }

template <class T>
Result<T> field_of(const Request& request, const std::string& key) {
  return at(key, decode<T>(request.body.value(key, Json())));
}

/// Requests that change which jobs the node has. Nothing if this is none of them.
std::optional<Result<Json>> register_job(Daemon& daemon, const Request& request, Seconds late) {
  Jobs& jobs = daemon.jobs();
  const auto run = [&](const auto& change) {
    Result<Json> reply = change();
    daemon.update_constraints();
    return reply;
  };
  if (request.type == "step_start") {
    return run([&]() -> Result<Json> {
      const auto start = ECOS_TRY(decode<StepStart>(request.body));
      const StepAdmission admission = ECOS_TRY(daemon.start_step(start));
      jobs.note_late_start(start.facts.job, late);
      return reply_with(admission);
    });
  }
  if (request.type == "step_end") {
    return run([&]() -> Result<Json> { return reply_with(jobs.end_step(ECOS_TRY(decode<StepEnd>(request.body)))); });
  }
  if (request.type == "job_start") {
    return run([&]() -> Result<Json> {
      ECOS_TRY(jobs.start_job(ECOS_TRY(decode<JobStart>(request.body))));
      return reply_with(Json::object());
    });
  }
  if (request.type == "job_end") {
    return run([&]() -> Result<Json> {
      jobs.end_job(ECOS_TRY(field_of<std::int64_t>(request, "job")), late);
      return reply_with(Json::object());
    });
  }
  return std::nullopt;
}

Result<Json> ask_about_job(Jobs& jobs, const Request& request, const Peer& peer) {
  const auto id = ECOS_TRY(field_of<std::int64_t>(request, "job"));
  const auto asker = peer.privileged ? std::nullopt : std::optional<std::int64_t>(peer.uid);
  if (request.type == "job_figures") return reply_with(jobs.figures(id, asker));
  if (request.type == "progress")
    ECOS_TRY(jobs.set_progress(id, asker, ECOS_TRY(field_of<double>(request, "progress"))));
  return reply_with(ECOS_TRY(jobs.view(id, asker)));
}

Result<Json> obey(Daemon& daemon, const Request& request) {
  const Order order = ECOS_TRY(decode_order(request.body));
  if (request.type == "limit") {
    daemon.take_order(OrderKind::limit, order.as_limit());
    log(Severity::note, fmt::format("the operator set the power limit to {}{}",
                                    order.limit_w ? show(order.limit_w) : "none", order.describe_terms()));
  } else {
    const bool pause = request.type == "pause";
    daemon.take_order(OrderKind::pause, pause ? std::optional(order) : std::nullopt);
    log(Severity::note, pause ? "paused by the operator" + order.describe_terms() : "resumed by the operator");
  }
  return reply_with(daemon.status());
}

Result<Json> dispatch(Daemon& daemon, Request request, const Peer& peer) {
  if (request.type == "status") return reply_with(daemon.status());
  if (request.type == "job" || request.type == "job_figures" || request.type == "progress") {
    return ask_about_job(daemon.jobs(), request, peer);
  }

  if (!peer.privileged) return fail("only root may send {}; try again with sudo", quote(request.type));
  if (request.type == "pause" || request.type == "resume" || request.type == "limit") return obey(daemon, request);
  take_pending_requests(daemon);
  // The kernel gives the id as this process sees it, whatever namespace the sender is in.
  request.body["pid"] = peer.pid;
  if (auto reply = register_job(daemon, request, Seconds(0))) return std::move(*reply);
  return fail("ecosd {} does not know the request {}; install the same ECOS release for both sides", version(),
              quote(request.type));
}

}  // namespace

std::string answer(Daemon& daemon, std::string_view line, const Peer& peer) {
  return encode_reply(
      decode_request(line).and_then([&](Request request) { return dispatch(daemon, std::move(request), peer); }));
}

void take_pending_requests(Daemon& daemon) {
  const std::string folder = pending_folder(daemon.config().run_dir);
  for (const std::string& name : list_directory(folder)) {
    if (name.ends_with(".new")) continue;
    const std::string path = fmt::format("{}/{}", folder, name);
    const auto request = read_file(path, max_request_bytes).and_then(decode_request);
    ::unlink(path.c_str());
    // The name starts with the time of the request.
    const auto sent = to_number(split(name, '.').front());
    const Seconds late = sent ? Seconds(steady_now().time_since_epoch()) - Seconds(*sent / 1e9) : Seconds(0);
    if (request) register_job(daemon, *request, late);
  }
}

}  // namespace ecos
