#include <unistd.h>

#include "ecos/base/time.hpp"
#include "ecos/files/files.hpp"
#include "plugin.hpp"

namespace ecos::spank {
namespace {

constexpr Seconds pause_after_timeout{2};
constexpr std::size_t most_pending = 2000;

}  // namespace

Result<Json> ask(const Call& call, const Request& request, Seconds patience) {
  static SteadyTime silent_until;
  if (steady_now() < silent_until) return fail("ecosd does not answer");
  const SteadyTime deadline = after(steady_now(), patience);
  Result<Json> reply = call_daemon(call.arguments.run_dir, request, patience);
  if (!reply && steady_now() >= deadline) silent_until = after(deadline, pause_after_timeout);
  return reply;
}

Result<Json> deliver(const Call& call, Request request, Seconds patience, std::int64_t job, const std::string& key) {
  const SteadyTime sent = steady_now();
  request.body["sent"] = Seconds(sent.time_since_epoch());
  Result<Json> reply = ask(call, request, patience);
  const std::string folder = pending_folder(call.arguments.run_dir);
  // Only a daemon removes the ends of jobs, so they must leave room for the jobs that run.
  const std::size_t room = request.type.ends_with("_end") ? most_pending / 2 : most_pending;
  if (!reply && make_directories(folder, 0700) && list_directory(folder).size() < room) {
    // The name puts the files in the order of their requests.
    const std::string name = fmt::format("{:020}.{}.{}", sent.time_since_epoch().count(), job, key);
    std::ignore = replace_file(folder + '/' + name, encode_request(request), Survive::crash, 0600);
  }
  return reply;
}

bool daemon_will_catch_up(const Call& call) {
  const std::string& run_dir = call.arguments.run_dir;
  return exists(running_jobs_file(run_dir)) && list_directory(pending_folder(run_dir)).size() < most_pending / 2;
}

void forget(const Call& call, std::int64_t job, const std::string& key) {
  const std::string folder = pending_folder(call.arguments.run_dir);
  for (const std::string& name : list_directory(folder)) {
    const auto parts = split(name, '.');
    if (parts.size() != 3 || to_integer(parts[1]) != job || (!key.empty() && parts[2] != key)) continue;
    ::unlink(fmt::format("{}/{}", folder, name).c_str());
  }
}

}  // namespace ecos::spank
