#include "ecos/sim/node/perf_calls.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "ecos/base/text.hpp"
#include "ecos/files/files.hpp"
#include "ecos/sim/node/perf_files.hpp"

namespace ecos::sim {
namespace {

/// A copy of another process's descriptor. A thread that is not its process's first has none to give.
Fd borrow(pid_t pid, int descriptor) {
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  return Fd(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), descriptor, 0)));
}

/// Returns the caller's new descriptor, or minus an errno.
int open_for(const Fd& listener, const seccomp_notif& call, PerfRequest request) {
  const auto caller = static_cast<pid_t>(call.pid);
  struct stat process{};
  if (::stat(fmt::format("/proc/{}", caller).c_str(), &process) != 0 || process.st_uid != 0) return -EACCES;
  // The model has no tasks to follow.
  if (static_cast<int>(call.data.args[1]) != -1) return -EOPNOTSUPP;
  request.cpu = static_cast<int>(call.data.args[2]);
  const auto leader = static_cast<int>(call.data.args[3]);
  if (leader >= 0 && ::pread(borrow(caller, leader).get(), &request.leader, sizeof request.leader, handle_offset) <= 0)
    return -EBADF;
  const Fd event(::open(perf_file, O_RDWR | O_CLOEXEC));
  if (!event || ::write(event.get(), &request, sizeof request) < 0) return -errno;
  const bool close_on_exec = (call.data.args[4] & PERF_FLAG_FD_CLOEXEC) != 0;
  seccomp_notif_addfd gift{
      .id = call.id, .srcfd = static_cast<std::uint32_t>(event.get()), .newfd_flags = close_on_exec ? O_CLOEXEC : 0U};
  const int given = ::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
  return given < 0 ? -errno : given;
}

void answer_call(const Fd& listener) {
  seccomp_notif call{};
  if (::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
  PerfRequest request;
  const iovec here{&request.attributes, PERF_ATTR_SIZE_VER0};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the caller's.
  const iovec there{reinterpret_cast<void*>(call.data.args[0]), PERF_ATTR_SIZE_VER0};
  seccomp_notif_resp reply{.id = call.id};
  if (::process_vm_readv(static_cast<pid_t>(call.pid), &here, 1, &there, 1, 0) < 0) {
    reply.error = -EFAULT;
  } else if (request.attributes.type == PERF_TYPE_SOFTWARE) {
    reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  } else if (const int outcome = open_for(listener, call, request); outcome < 0) {
    reply.error = outcome;
  } else {
    reply.val = outcome;
  }
  ::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

/// The helper's life. `channel` brings the number of the filter's descriptor, and is closed once that is copied.
[[noreturn]] void serve_calls(pid_t filtered, int channel) {
  // The command's signals and pipes are not the helper's.
  ::setsid();
  int number = -1;
  const bool told = ::read(channel, &number, sizeof number) == sizeof number;
  const Fd listener = told ? borrow(filtered, number) : Fd();
  if (!listener) ::_exit(1);
  write_all(channel, "y");
  for (const std::string& name : list_directory("/proc/self/fd")) {
    if (std::stoi(name) != listener.get()) ::close(std::stoi(name));
  }
  pollfd watched{listener.get(), POLLIN, 0};
  while (::poll(&watched, 1, -1) > 0 && (watched.revents & POLLIN) != 0) answer_call(listener);
  ::_exit(0);
}

Fd install_filter() {
  std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{steps.size(), steps.data()};
  return Fd(
      static_cast<int>(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program)));
}

}  // namespace

Result<> divert_perf_calls() {
  if (!exists(perf_file)) return {};
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail("socketpair: {}", errno_text());
  const Fd channel(ends[0]);
  const pid_t self = ::getpid();
  // Forked twice, so that the command has no child that it did not start.
  const pid_t middle = ::fork();
  if (middle == 0) {
    ::close(ends[0]);
    if (::fork() == 0) serve_calls(self, ends[1]);
    ::_exit(0);
  }
  ::close(ends[1]);
  ::waitpid(middle, nullptr, 0);
  const Fd listener = install_filter();
  const int number = listener.get();
  char taken = 0;
  if (!listener || ::write(channel.get(), &number, sizeof number) < 0 || ::read(channel.get(), &taken, 1) != 1)
    return fail("cannot divert perf_event_open: {}; the machine's key perf needs Linux 5.9 or later", errno_text());
  return {};
}

}  // namespace ecos::sim
