#include "ecos/broker/shell/shell.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"

namespace ecos::broker {
namespace {

/// Tells the command's output from what a login prints, and a failed command from a failed connection.
constexpr std::string_view site_greeting = "ecos-broker: the command starts here\n";
constexpr std::size_t most_reply_bytes = std::size_t{64} << 20U;

/// False at the end.
bool read_more(int from, std::string& text) {
  std::array<char, 65536> buffer{};
  const ssize_t count = ::read(from, buffer.data(), buffer.size());
  if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
  return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

struct CommandOutput {
  Pipe pipe;
  int target = -1;
  bool greeted = false;
  std::string text;
  std::function<void()> when_greeted;

  Result<> take() {
    if (!read_more(pipe.reader.get(), text)) pipe.reader = Fd();
    if (const std::size_t found = greeted ? std::string::npos : text.find(site_greeting); found != std::string::npos) {
      text.erase(0, found + site_greeting.size());
      greeted = true;
      if (when_greeted) when_greeted();
    }
    if (greeted && target >= 0 && !write_all(target, std::exchange(text, {})))
      return fail("cannot pass on its output: {}", errno_text());
    if (text.size() > most_reply_bytes) return fail("its answer is longer than {} MiB", most_reply_bytes >> 20U);
    return {};
  }
};

/// A socket, since writing to that raises no SIGPIPE.
struct CommandInput {
  Fd socket;
  int source = -1;
  std::string unsent;

  void send() {
    const ssize_t count = ::send(socket.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) unsent.erase(0, static_cast<std::size_t>(count));
    if (count < 0 && errno != EAGAIN && errno != EINTR) *this = {};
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

Result<int> relay_streams(Child& child, CommandInput& in, CommandOutput& out, CommandOutput& err, Seconds timeout) {
  const SteadyTime deadline = after(steady_now(), timeout);
  while (steady_now() < deadline) {
    if (in.unsent.empty() && in.source < 0) in.socket = Fd();
    // The end of the process counts, not that of the pipes, which ssh's connection sharing can hold open.
    const bool open = out.pipe.reader || err.pipe.reader;
    const std::optional<int> status = child.wait(open ? Seconds(0) : Seconds(deadline - steady_now()));
    // A shell reads ahead, so the command's input must wait until the shell has given way to it.
    const bool wants_input = !status && out.greeted && in.unsent.empty();
    std::array<pollfd, 4> waiting{{{out.pipe.reader.get(), POLLIN, 0},
                                   {err.pipe.reader.get(), POLLIN, 0},
                                   {status || in.unsent.empty() ? -1 : in.socket.get(), POLLOUT, 0},
                                   {wants_input ? in.source : -1, POLLIN, 0}}};
    if (::poll(waiting.data(), waiting.size(), status ? 0 : 20) == 0 && status) return *status;
    if (waiting[0].revents != 0) ECOS_TRY(out.take());
    if (waiting[1].revents != 0) ECOS_TRY(err.take());
    if (waiting[2].revents != 0) in.send();
    if (waiting[3].revents != 0 && !read_more(in.source, in.unsent)) in.source = -1;
  }
  return fail("it did not answer within {:g} s; check the connection, or raise the site's timeout", timeout.count());
}

}  // namespace

Result<Pipe> Pipe::open() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail("cannot make a pipe: {}", errno_text());
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

std::string Reply::complaint() const {
  const std::vector<std::string_view> lines = words(trim(err), "\r\n");
  return lines.empty() ? fmt::format("exit status {}", status) : printable(lines.back().substr(0, 300));
}

Result<Reply> Shell::stream(const Words& command, Child::Streams streams, const std::function<void()>& at_start) const {
  const auto has_nul = [](const std::string& word) { return word.find('\0') != std::string::npos; };
  if (command.empty() || std::ranges::any_of(command, has_nul))
    return bad_input("a command is empty or holds a NUL byte");
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail("cannot make a socket: {}", errno_text());
  Fd its_input(ends[0]);
  CommandInput in{Fd(ends[1]), streams.in};
  CommandOutput out{ECOS_TRY(Pipe::open()), streams.out, prefix.empty(), "", at_start};
  CommandOutput err{ECOS_TRY(Pipe::open()), streams.error, prefix.empty()};
  Words started = prefix.empty() ? command : prefix;
  if (!prefix.empty()) {
    started.emplace_back("sh");
    // ssh hands its words to a shell and sudo does not, so no quoting of arguments suits both. Both pass on standard
    // input as it is. The braces keep a line that was cut short from running at all.
    in.unsent =
        fmt::format("{{ printf {0}; printf {0} >&2; exec {1}; }}\n", shell_quote(site_greeting), shell_line(command));
  }
  auto child = Child::start(started, {its_input.get(), out.pipe.writer.get(), err.pipe.writer.get()});
  if (!child && prefix.empty()) return Reply{127, "", child.error().message};
  if (!child) return tl::unexpected(child.error());
  for (Fd* theirs : {&its_input, &out.pipe.writer, &err.pipe.writer}) *theirs = Fd();
  const Result<int> status = relay_streams(*child, in, out, err, timeout);
  if (!child->wait(Seconds(0))) kill_with_descendants(child->pid());
  Reply reply{ECOS_TRY(status), std::move(out.text), std::move(err.text)};
  if (!out.greeted) return fail("{} did not start a shell there: {}", printable(prefix.front()), reply.complaint());
  return reply;
}

Result<Reply> Shell::run(const Words& command, std::string_view input) const {
  if (input.empty()) return stream(command, {});
  const Fd file(::memfd_create("input", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), input) || ::lseek(file.get(), 0, SEEK_SET) != 0)
    return fail("cannot hold a command's input: {}", errno_text());
  return stream(command, {.in = file.get()});
}

Result<std::string> Shell::output_of(std::string_view script, const Words& arguments, std::string_view input) const {
  Reply reply = ECOS_TRY(run(in_sh(script, arguments), input));
  if (reply.status != 0) return fail("{}", reply.complaint());
  return std::move(reply.out);
}

Words in_sh(std::string_view script, const Words& arguments) {
  Words command{"sh", "-c", std::string(script), "sh"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

std::string shell_quote(std::string_view word) { return '\'' + replace_all(std::string(word), "'", "'\\''") + '\''; }

std::string shell_line(const Words& command) {
  const auto plain = [](unsigned char c) {
    return c < 128 &&
           (std::isalnum(c) != 0 || std::string_view("-_=:,./%+").find(static_cast<char>(c)) != std::string_view::npos);
  };
  Words quoted;
  for (const std::string& word : command)
    quoted.push_back(!word.empty() && std::ranges::all_of(word, plain) ? word : shell_quote(word));
  return join(quoted, " ");
}

std::string plain_file_name(std::string_view text) {
  std::string name(text.substr(0, 64));
  const auto odd = [](unsigned char c) { return c > 127 || (std::isalnum(c) == 0 && c != '-' && c != '.'); };
  std::ranges::replace_if(name, odd, '_');
  if (name.empty() || name.front() == '.' || name.front() == '-') name.insert(0, "_");
  return name;
}

bool is_shell_name(std::string_view name) {
  const auto fits = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_'); };
  return !name.empty() && std::ranges::all_of(name, fits) && (name.front() < '0' || name.front() > '9');
}

}  // namespace ecos::broker
