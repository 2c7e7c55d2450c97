#include "ecos/process/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <thread>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"

namespace ecos {

Result<Child> Child::start(std::span<const std::string> command, Streams streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (streams.in >= 0) posix_spawn_file_actions_adddup2(&actions, streams.in, STDIN_FILENO);
  if (streams.out >= 0) posix_spawn_file_actions_adddup2(&actions, streams.out, STDOUT_FILENO);
  if (streams.error >= 0) posix_spawn_file_actions_adddup2(&actions, streams.error, STDERR_FILENO);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  errno =
      ::posix_spawnp(&pid, command.front().c_str(), &actions, &attributes, argument_vector(command).data(), environ);
  const int error = errno;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail("cannot run {}: {}", printable(command.front()), errno_text());
  return Child(pid);
}

Child::~Child() {
  if (pid_ == 0 || status_) return;
  signal(SIGKILL);
  // A process stuck in the kernel does not die at once, and must not hold up its parent.
  wait(Seconds(0.1));
}

void Child::signal(int number) const {
  if (pid_ != 0 && !status_) ::kill(pid_, number);
}

std::optional<int> Child::wait(Seconds timeout) {
  const SteadyTime deadline = after(steady_now(), timeout);
  for (Seconds pause(1e-4); !status_; pause = std::min(pause * 2, Seconds(5e-3))) {
    int status = 0;
    if (::waitpid(pid_, &status, WNOHANG) == pid_) status_ = exit_status(status);
    if (status_ || steady_now() >= deadline) break;
    std::this_thread::sleep_for(pause);
  }
  return status_;
}

Result<Ended> run_to_end(std::span<const std::string> command, Seconds timeout) {
  const Fd in = ECOS_TRY(open_file("/dev/null", O_RDONLY));
  const Fd out(::memfd_create("out", MFD_CLOEXEC));
  const Fd error(::memfd_create("error", MFD_CLOEXEC));
  if (!out || !error) return fail("cannot run {}: {}", printable(command.front()), errno_text());
  const auto status = ECOS_TRY(Child::start(command, {in.get(), out.get(), error.get()})).wait(timeout);
  if (!status) return fail("no answer within {}", show(timeout));
  const auto text = [](const Fd& file) { return read_file(fmt::format("/proc/self/fd/{}", file.get()), 256U << 20U); };
  return Ended{*status, ECOS_TRY(text(out)), ECOS_TRY(text(error))};
}

Result<std::string> output_of(std::span<const std::string> command, Seconds timeout) {
  Ended ended = ECOS_TRY(run_to_end(command, timeout));
  if (ended.status == 0) return std::move(ended.output);
  const std::string said = ended.output + ended.error;
  const auto lines = words(said, "\n");
  return fail("{}", lines.empty() ? fmt::format("exit status {}", ended.status) : printable(trim(lines.back())));
}

int exit_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::vector<char*> argument_vector(std::span<const std::string> command) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  return arguments;
}

std::optional<std::string> find_companion(const std::string& name) {
  std::array<char, PATH_MAX> self{};
  if (::readlink("/proc/self/exe", self.data(), self.size() - 1) < 0) return std::nullopt;
  const std::string_view path = self.data();
  for (const char* place : {"", "/../libexec/ecos", "/../sbin", "/../bin"}) {
    std::string candidate = fmt::format("{}{}/{}", path.substr(0, path.rfind('/')), place, name);
    if (::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return std::nullopt;
}

Result<Fd> catch_signals(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  Fd fd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd) return fail("cannot catch signals: {}", errno_text());
  return fd;
}

std::optional<int> next_signal(const Fd& signals) {
  signalfd_siginfo info{};
  if (::read(signals.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return static_cast<int>(info.ssi_signo);
}

timespec time_until(SteadyTime deadline) {
  const auto rest = std::max<std::int64_t>(std::chrono::nanoseconds(deadline - steady_now()).count(), 0);
  return {.tv_sec = rest / 1'000'000'000, .tv_nsec = rest % 1'000'000'000};
}

bool wait_for(int fd, short events, SteadyTime deadline) {
  pollfd watched{.fd = fd, .events = events, .revents = 0};
  while (true) {
    const timespec timeout = time_until(deadline);
    const int ready = ::ppoll(&watched, 1, &timeout, nullptr);
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::set<std::string> running_programs() {
  std::set<std::string> names;
  for (const std::string& entry : list_directory("/proc")) {
    if (entry.front() < '1' || entry.front() > '9') continue;
    if (auto name = read_attribute("/proc/" + entry + "/comm")) names.insert(std::move(*name));
  }
  return names;
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace ecos
