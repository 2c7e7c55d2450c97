#include "ecos/ecosctl/try/running_kernel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ecos/base/parse.hpp"
#include "ecos/base/time.hpp"

namespace ecos::ctl {

double RunningKernel::Reading::rate_since(const Reading& earlier, const CpuSet& cpus) const {
  double done = 0;
  for (const Cpu cpu : cpus) done += operations[cpu] - earlier.operations[cpu];
  return done / (time - earlier.time).count();
}

Result<RunningKernel> RunningKernel::start(std::string_view loop, const CpuSet& cpus) {
  const auto program = find_companion("ecos-kernel");
  if (!program) return fail("ecos-kernel is missing; install ECOS again");
  std::array<int, 2> pair{-1, -1};
  ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair.data());
  Fd ours(pair[0]);
  const Fd theirs(pair[1]);
  const std::array<std::string, 4> command{*program, std::string(loop), "--cpus", cpus.to_string()};
  return RunningKernel(cpus, std::move(ours), ECOS_TRY(Child::start(command, {theirs.get(), theirs.get()})));
}

Result<RunningKernel::Reading> RunningKernel::read() const {
  ::send(socket_.get(), "r", 1, MSG_NOSIGNAL);
  std::string line(32 * (cpus_.size() + 1), '\0');
  // The first answer waits for the kernel's memory to be filled.
  const bool ready = wait_for(socket_.get(), POLLIN, after(steady_now(), Seconds(30)));
  line.resize(
      static_cast<std::size_t>(std::max<ssize_t>(ready ? ::read(socket_.get(), line.data(), line.size()) : 0, 0)));
  const auto fields = words(line);
  if (fields.size() != cpus_.size() + 1) return fail("ecos-kernel does not answer; see its message above");
  Reading reading{Seconds(to_number(fields[0]).value_or(0)), std::vector<double>(cpus_.back() + 1)};
  auto field = fields.begin();
  for (const Cpu cpu : cpus_) reading.operations[cpu] = to_number(*++field).value_or(0);
  return reading;
}

}  // namespace ecos::ctl
