#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ecos/base/units.hpp"
#include "ecos/files/files.hpp"

namespace ecos {

/// A process that this one started. It is killed when the object goes.
class Child {
 public:
  /// Descriptors that become the child's standard streams; -1 keeps this process's own.
  struct Streams {
    int in = -1;
    int out = -1;
    int error = -1;
  };

  /// Searches PATH. No shell is involved, and the child starts with no signal blocked or ignored.
  static Result<Child> start(std::span<const std::string> command, Streams streams);

  Child(const Child&) = delete;
  Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, 0)), status_(other.status_) {}
  Child& operator=(const Child&) = delete;
  Child& operator=(Child&& other) noexcept {
    std::swap(pid_, other.pid_);
    std::swap(status_, other.status_);
    return *this;
  }
  ~Child();

  void signal(int number) const;
  /// The exit status as a shell gives it (128 + the signal), or nothing if the child outlives the timeout.
  std::optional<int> wait(Seconds timeout);
  pid_t pid() const { return pid_; }

 private:
  explicit Child(pid_t pid) : pid_(pid) {}

  pid_t pid_;
  std::optional<int> status_;
};

struct Ended {
  int status = 0;
  std::string output;
  std::string error;
};
/// Fails only if the program does not start, or outlives the timeout.
Result<Ended> run_to_end(std::span<const std::string> command, Seconds timeout);
/// Runs a program to its end, and gives its standard output. A failure holds the last line of its standard error.
Result<std::string> output_of(std::span<const std::string> command, Seconds timeout);

/// What a shell makes of a wait status.
int exit_status(int wait_status);
/// For the exec family; points into `command`.
std::vector<char*> argument_vector(std::span<const std::string> command);
/// A program that is installed or built with this one. Nothing if it is in none of the places.
std::optional<std::string> find_companion(const std::string& name);

/// Blocks the signals and delivers them through a descriptor instead.
Result<Fd> catch_signals(std::initializer_list<int> numbers);
/// The next signal waiting on such a descriptor.
std::optional<int> next_signal(const Fd& signals);
/// Whether the descriptor got ready for `events` (POLLIN, POLLOUT) before the deadline.
bool wait_for(int fd, short events, SteadyTime deadline);
/// The time left, for ppoll; zero once the deadline has passed.
timespec time_until(SteadyTime deadline);

/// For programs that keep several descriptors per CPU.
void raise_descriptor_limit();
/// The kernel's short names of all processes.
std::set<std::string> running_programs();
std::string host_name();

}  // namespace ecos
