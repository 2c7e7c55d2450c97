#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "ecos/base/parse.hpp"
#include "ecos/process/command.hpp"
#include "session.hpp"

namespace ecos::likwid {
namespace {

/// "0x60006a3" or "0x60006a3=NAME": a selector's bits, and LIKWID's name for them.
Result<Event> parse_event(std::string_view text) {
  const auto parts = split(text, '=');
  const auto bits = static_cast<std::uint64_t>(ECOS_TRY(parse_integer(parts[0], 0, 0xFFFFFFFFF)));
  return Event{std::string(parts.size() > 1 ? parts[1] : ""), EventCode::from_selector(bits)};
}

bool send(int channel, Report report, std::span<Counts> counts) {
  std::array<iovec, 2> parts{{{&report, sizeof report}, {counts.data(), counts.size_bytes()}}};
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  return ::sendmsg(channel, &message, MSG_NOSIGNAL) >= 0 && report.state == State::counting;
}

Result<int> serve(const Request& request) {
  int type = 0;
  socklen_t size = sizeof type;
  if (::getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || request.cpus.empty()) {
    return bad_input("this program is started by ecosd; to see what can be counted here, run: ecosctl check");
  }
  // A terminal or systemd signals the whole group. This process ends when ecosd closes the socket, after cleaning up.
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_IGN);

  // LIKWID starts a bash, which takes a socket on its standard input for a remote login, and runs root's .bashrc.
  const int channel = ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (channel < 0 || std::freopen("/dev/null", "r", stdin) == nullptr) return fail("{}", errno_text());

  Session session(request);
  std::vector<Counts> counts(request.cpus.size());
  char prompt = 0;
  bool counting = send(channel, session.start(), {});
  while (counting && ::read(channel, &prompt, 1) == 1) counting = send(channel, session.read(counts), counts);
  session.release();
  // LIKWID's destructors would clear counters that now belong to someone else.
  ::_exit(0);
}

}  // namespace
}  // namespace ecos::likwid

int main(int argc, char** argv) {
  using namespace ecos;
  likwid::Request request;
  bool ask = false;
  return run_command(
      "ecos-likwid", "Reads hardware counters through LIKWID for ecosd", argc, argv,
      [&](CLI::App& app, Action& action) {
        add_value(app, "--cpus", request.cpus, CpuSet::parse, "The CPUs to count on");
        add_value(app, "--stalls", request.stalls, likwid::parse_event, "SELECTOR[=NAME] of memory stalls");
        add_value(app, "--misses", request.misses, likwid::parse_event, "SELECTOR[=NAME] of cache misses");
        add_value(app, "--flops", request.flops, likwid::parse_event, "SELECTOR[=NAME] of floating-point work");
        app.add_flag("--intel", request.intel, "The registers are Intel's, not AMD's");
        app.add_flag("--reclaim", request.reclaim, "Overwrite selectors that another tool left behind");
        app.add_flag("--polite", request.polite, "Do not count while the kernel's perf does");
        app.add_flag("--knows-cpu", ask, "Only tell, by the exit status, whether LIKWID knows this CPU");
        action = [&] { return ask ? Result<int>(likwid::knows_cpu() ? 0 : 1) : likwid::serve(request); };
      });
}
