#include "ecos/broker/sites/remote.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"
#include "ecos/process/process.hpp"

namespace ecos::broker {
namespace {

/// Tells the command's output from what a login prints, and a failed command from a failed connection.
constexpr std::string_view site_greeting = "ecos-broker: the command starts here";

/// Shell commands that print the bytes. They are in ASCII, since shells drop NUL and may mind their locale.
std::string printf_commands(std::string_view bytes) {
  constexpr std::size_t piece = 16384;
  std::string commands;
  for (std::size_t start = 0; start < bytes.size(); start += piece) {
    commands += "printf '";
    for (const char c : bytes.substr(start, piece)) {
      const auto byte = static_cast<unsigned char>(c);
      if (byte >= ' ' && byte <= '~' && c != '%' && c != '\\' && c != '\'' && c != '-') {
        commands += c;
      } else {
        commands += fmt::format("\\{:03o}", byte);
      }
    }
    commands += "'\n";
  }
  return commands;
}

/// ssh hands its words to a shell and sudo does not, so no quoting of arguments suits both. Both pass on standard
/// input as it is. The outer braces keep a script that was cut short from running at all.
std::string site_script(const std::vector<std::string>& argv, std::string_view input) {
  std::string command = "exec";
  for (const std::string& word : argv) command += ' ' + shell_quote(word);
  if (input.empty()) return fmt::format("{{ echo '{}'; {} </dev/null; }}\n", site_greeting, command);
  return fmt::format("{{ echo '{}'; {{\n{}}} 2>/dev/null | {}; }}\n", site_greeting, printf_commands(input), command);
}

/// Unlike a pipe, a file in memory neither blocks its writer nor raises SIGPIPE.
Result<Fd> input_in_memory(std::string_view bytes) {
  Fd file(::memfd_create("input", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), bytes) || ::lseek(file.get(), 0, SEEK_SET) != 0) {
    return fail("cannot hold a command's input: {}", errno_text());
  }
  return file;
}

struct ReplyPipe {
  Fd reader;
  Fd writer;

  static Result<ReplyPipe> open() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail("cannot make a pipe: {}", errno_text());
    return ReplyPipe{Fd(ends[0]), Fd(ends[1])};
  }

  void read_into(std::string& text) {
    std::array<char, 65536> buffer{};
    const ssize_t count = ::read(reader.get(), buffer.data(), buffer.size());
    if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
    if (count == 0 || (count < 0 && errno != EINTR)) reader = Fd();
  }
};

/// A process group would be simpler, but would cut ssh off from the terminal and from Ctrl-C.
void kill_with_descendants(pid_t pid) {
  if (::kill(pid, SIGSTOP) != 0) return;
  const std::string tasks = fmt::format("/proc/{}/task", pid);
  for (const std::string& task : list_directory(tasks)) {
    const std::string children = read_attribute(fmt::format("{}/{}/children", tasks, task)).value_or("");
    for (const std::string_view child : words(children)) {
      if (const auto number = to_integer(child); number > 1) kill_with_descendants(static_cast<pid_t>(*number));
    }
  }
  ::kill(pid, SIGKILL);
}

Result<SiteReply> collect_reply(Child& child, ReplyPipe& out, ReplyPipe& err, Seconds timeout) {
  const SteadyTime deadline = after(steady_now(), timeout);
  SiteReply reply;
  while (steady_now() < deadline) {
    // The end of the process counts, not that of the pipes, which ssh's connection sharing can hold open.
    const bool open = out.reader || err.reader;
    const std::optional<int> status = child.wait(open ? Seconds(0) : Seconds(deadline - steady_now()));
    std::array<pollfd, 2> waiting{{{out.reader.get(), POLLIN, 0}, {err.reader.get(), POLLIN, 0}}};
    if (::poll(waiting.data(), waiting.size(), status ? 0 : 20) == 0 && status) {
      reply.status = *status;
      return reply;
    }
    if (waiting[0].revents != 0) out.read_into(reply.out);
    if (waiting[1].revents != 0) err.read_into(reply.err);
    if (reply.out.size() + reply.err.size() > most_reply_bytes) {
      return fail("its answer is longer than {} MiB", most_reply_bytes >> 20U);
    }
  }
  return fail("it did not answer within {:g} s; check the connection, or raise the site's timeout", timeout.count());
}

Result<SiteReply> run_for_reply(const std::vector<std::string>& command, std::string_view input, Seconds timeout) {
  const Fd in = ECOS_TRY(input_in_memory(input));
  ReplyPipe out = ECOS_TRY(ReplyPipe::open());
  ReplyPipe err = ECOS_TRY(ReplyPipe::open());
  Child child = ECOS_TRY(Child::start(command, {in.get(), out.writer.get(), err.writer.get()}));
  out.writer = Fd();
  err.writer = Fd();
  Result<SiteReply> reply = collect_reply(child, out, err, timeout);
  if (!child.wait(Seconds(0))) kill_with_descendants(child.pid());
  return reply;
}

}  // namespace

std::string SiteReply::complaint() const {
  const std::vector<std::string_view> lines = words(trim(err), "\r\n");
  return lines.empty() ? fmt::format("exit status {}", status) : printable(lines.back().substr(0, 300));
}

std::string shell_quote(std::string_view word) {
  std::string quoted = "'";
  for (const char& c : word) quoted += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  return quoted + '\'';
}

Result<SiteReply> run_at_site(const SiteState& site, const std::vector<std::string>& argv, std::string_view input,
                              Seconds timeout) {
  if (!site.slurm) return bad_input("{} has no Slurm; add slurm to it in the sites file", quote(site.site.name));
  const auto has_nul = [](const std::string& word) { return word.find('\0') != std::string::npos; };
  if (argv.empty() || std::ranges::any_of(argv, has_nul)) return bad_input("a command is empty or holds a NUL byte");
  if (site.slurm->empty()) {
    Result<SiteReply> reply = run_for_reply(argv, input, timeout);
    if (!reply && reply.error().message.starts_with("cannot run ")) return SiteReply{127, "", reply.error().message};
    return reply;
  }
  std::vector<std::string> command = *site.slurm;
  command.emplace_back("sh");
  SiteReply reply = ECOS_TRY(run_for_reply(command, site_script(argv, input), timeout));
  const std::size_t greeting = reply.out.find(site_greeting);
  if (greeting == std::string::npos) {
    return fail("{} did not start a shell there: {}", printable(command.front()), reply.complaint());
  }
  reply.out.erase(0, greeting + site_greeting.size() + 1);
  return reply;
}

}  // namespace ecos::broker
