#include "ecos/ecosd/service/requests.hpp"

#include <unistd.h>

#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/ecosd/jobs/processes.hpp"
#include "ecos/ecosd/log.hpp"
#include "ecos/protocol/messages.hpp"

namespace ecos {
namespace {

Result<Json> reply_with(Json body) { return Result<Json>(tl::in_place, std::move(body)); }

template <class T>
Result<T> field_of(const Request& request, const std::string& key) {
  return at(key, decode<T>(request.body.value(key, Json())));
}

Result<Json> start_step(Daemon& daemon, const Request& request, Sent sent) {
  const auto start = ECOS_TRY(decode<StepStart>(request.body));
  if (!sent.late && !is_alive(start.pid)) return fail("the step has already ended");
  StepAdmission admission = ECOS_TRY(daemon.start_step(start, sent));
  if (!sent.late) admission.questions = daemon.jobs().questions(start.facts.job, Jobs::Moment::start);
  return reply_with(admission);
}

/// The Slurm plugin's requests.
Result<Json> change_jobs(Daemon& daemon, const Request& request, Sent sent) {
  Jobs& jobs = daemon.jobs();
  if (request.type == "step_start") return start_step(daemon, request, sent);
  if (request.type == "step_end") return reply_with(jobs.end_step(ECOS_TRY(decode<StepEnd>(request.body)), sent));
  if (request.type == "job_start") {
    const auto start = ECOS_TRY(decode<JobStart>(request.body));
    ECOS_TRY(jobs.start_job(start, sent));
    return reply_with(sent.late ? Questions() : jobs.questions(start.job, Jobs::Moment::start));
  }
  if (request.type == "job_questions") {
    const auto moment = request.body.contains("epilog") ? Jobs::Moment::epilog : Jobs::Moment::end;
    return reply_with(jobs.questions(ECOS_TRY(field_of<std::int64_t>(request, "job")), moment));
  }
  if (request.type == "allocation") {
    ECOS_TRY(jobs.take_allocation(ECOS_TRY(decode<Allocation>(request.body)), sent));
  } else if (request.type == "job_end") {
    jobs.end_job(ECOS_TRY(field_of<std::int64_t>(request, "job")), sent);
  } else {
    return fail("ecosd {} does not know the request {}; install the same ECOS release for both sides", version(),
                quote(request.type));
  }
  return reply_with(Json::object());
}

Result<Json> ask_about_job(Jobs& jobs, const Request& request, std::optional<std::int64_t> asker) {
  JobId id{ECOS_TRY(field_of<std::int64_t>(request, "job"))};
  if (request.type == "job_figures") return reply_with(jobs.figures(id.job, asker));
  if (request.body.contains("id")) id = ECOS_TRY(field_of<std::string>(request, "id").and_then(parse_job_id));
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
  const auto asker = peer.privileged ? std::nullopt : std::optional<std::int64_t>(peer.uid);
  if (request.type == "status") return reply_with(daemon.status(asker));
  if (request.type == "job" || request.type == "job_figures" || request.type == "progress") {
    return ask_about_job(daemon.jobs(), request, asker);
  }

  if (!peer.privileged) return fail("only root may send {}; try again with sudo", quote(request.type));
  if (request.type == "pause" || request.type == "resume" || request.type == "limit") return obey(daemon, request);
  take_pending_requests(daemon);
  // The kernel gives the id as this process sees it, whatever namespace the sender is in.
  request.body["pid"] = peer.pid;
  Result<Json> reply = change_jobs(daemon, request, {ECOS_TRY(field_of<std::optional<Seconds>>(request, "sent"))});
  daemon.update_constraints();
  return reply;
}

void take_late(Daemon& daemon, const std::string& folder, std::span<const std::string> names) {
  for (auto name = names.begin(); name != names.end(); ++name) {
    const auto request = read_file(fmt::format("{}/{}", folder, *name), max_request_bytes).and_then(decode_request);
    if (!request) continue;
    // A name holds the time of the request, the job and what the request is about.
    const auto parts = split(*name, '.');
    const auto same_job = [&](const std::string& later) {
      return parts.size() > 1 && later.find(fmt::format(".{}.", parts[1])) != std::string::npos;
    };
    // Of a step that has gone without a word, nothing tells how long it ran.
    if (request->type == "step_start" && !is_alive(field_of<std::int64_t>(*request, "pid").value_or(0)) &&
        std::none_of(name + 1, names.end(), same_job)) {
      continue;
    }
    const Seconds sent(to_number(parts.front()).value_or(uptime().count() * 1e9) / 1e9);
    std::ignore = change_jobs(daemon, *request, {std::min(sent, uptime()), true});
  }
}

}  // namespace

std::string answer(Daemon& daemon, std::string_view line, const Peer& peer) {
  return encode_reply(
      decode_request(line).and_then([&](Request request) { return dispatch(daemon, std::move(request), peer); }));
}

void take_pending_requests(Daemon& daemon) {
  const std::string folder = pending_folder(daemon.config().run_dir);
  std::vector<std::string> names = list_directory(folder);
  std::erase_if(names, [](const std::string& name) { return name.ends_with(".new"); });
  if (names.empty()) return;
  daemon.jobs().catch_up([&] { take_late(daemon, folder, names); });
  // Only now, so that a crash loses none. One that is taken twice changes nothing.
  for (const std::string& name : names) ::unlink(fmt::format("{}/{}", folder, name).c_str());
  daemon.update_constraints();
}

}  // namespace ecos
