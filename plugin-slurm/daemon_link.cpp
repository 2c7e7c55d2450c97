#include <unistd.h>

#include "ecos/base/time.hpp"
#include "ecos/files/files.hpp"
#include "plugin.hpp"

namespace ecos::spank {
namespace {

/// A launch may wait for the prolog's request, the extern step's and its own. Together they stay under a second.
constexpr Seconds step_timeout{0.55};
constexpr Seconds other_timeout{0.15};
constexpr Seconds pause_after_timeout{2};
constexpr std::size_t most_pending = 2000;

}  // namespace

Result<Json> ask(const Call& call, const Request& request) {
  static SteadyTime silent_until;
  if (steady_now() < silent_until) return fail("ecosd does not answer");
  const Seconds timeout =
      request.type.starts_with("step_") && !request.body.value("passive", false) ? step_timeout : other_timeout;
  const SteadyTime deadline = after(steady_now(), timeout);
  Result<Json> reply = call_daemon(call.arguments.run_dir, request, timeout);
  if (!reply && steady_now() >= deadline) silent_until = after(deadline, pause_after_timeout);
  return reply;
}

Result<Json> deliver(const Call& call, const Request& request, std::int64_t job, const std::string& key) {
  Result<Json> reply = ask(call, request);
  const std::string folder = pending_folder(call.arguments.run_dir);
  // Only a daemon removes the ends of jobs, so they must leave room for the jobs that run.
  const std::size_t room = request.type == "job_end" ? most_pending / 2 : most_pending;
  if (!reply && make_directories(folder, 0700) && list_directory(folder).size() < room) {
    // The name puts the files in the order of their requests.
    const std::string name = fmt::format("{:020}.{}.{}", steady_now().time_since_epoch().count(), job, key);
    std::ignore = replace_file(folder + '/' + name, encode_request(request), Survive::crash, 0600);
  }
  return reply;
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
