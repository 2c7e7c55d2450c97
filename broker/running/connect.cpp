#include "ecos/broker/running/connect.hpp"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <cstdlib>

#include "ecos/broker/running/find.hpp"

namespace ecos::broker {
namespace {

/// Only its process knows the folder of a pilot's task.
constexpr std::string_view enter_task_folder =
    R"sh(for environment in $(grep -lzxF "ECOS_TASK=$1" /proc/[0-9]*/environ 2>/dev/null); do
  grep -qzxF "SLURM_JOB_ID=$SLURM_JOB_ID" "$environment" 2>/dev/null && cd -P "${environment%/*}/cwd" 2>/dev/null && break
done
shift
exec "$@")sh";

/// A site's prefix need not be ssh, so the terminal there is made by `script`.
constexpr std::string_view with_terminal = R"sh(export TERM="$2"
SHELL=/bin/sh exec script --quiet --return --command "stty rows $3 columns $4; export SHELL='${SHELL:-/bin/sh}'; exec $1" /dev/null)sh";

/// While it lasts, every key goes to the far terminal.
class RawTerminal {
 public:
  RawTerminal() : saved_(::tcgetattr(STDIN_FILENO, &before_) == 0) {
    termios raw = before_;
    ::cfmakeraw(&raw);
    if (saved_) ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  }
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() {
    if (saved_) ::tcsetattr(STDIN_FILENO, TCSADRAIN, &before_);
  }

 private:
  termios before_{};
  bool saved_;
};

Result<int> run_far_away(const Shell& site, Words command, bool terminal) {
  std::optional<RawTerminal> raw;
  if (terminal) {
    winsize size{};
    ::ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    const char* kind = std::getenv("TERM");
    command = in_sh(with_terminal, {shell_line(command), kind == nullptr ? "dumb" : kind, std::to_string(size.ws_row),
                                    std::to_string(size.ws_col)});
  }
  // ssh may ask for a password first, which needs the terminal as it is.
  const auto begin = [&] {
    if (terminal) raw.emplace();
  };
  return ECOS_TRY(
             site.patient(std::chrono::years(1)).stream(command, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, begin))
      .status;
}

}  // namespace

Result<int> run_connect(const ConnectOptions& options) {
  const FoundJob job = ECOS_TRY(find_running_job(options.job, ECOS_TRY(load_sites(options.sites)), options.database));
  const slurm::JobDetails& details = job.details;
  const auto node = job.inner_task.empty() ? std::optional(details.nodes.at(0))
                                           : slurm::node_of_step(job.shell, details.job, job.inner_task);
  if (!node)
    return fail("job {} at {} has no running task or step {}", details.job.id, printable(job.site),
                quote(job.inner_task));
  if (options.json) {
    print_json({{"site", job.site}, {"job", details.job.number}, {"node", *node}, {"folder", details.folder}});
    return 0;
  }
  const bool terminal = ::isatty(STDIN_FILENO) != 0 && (options.command.empty() || options.terminal);
  Words program = options.command.empty() ? in_sh(R"(exec "${SHELL:-/bin/sh}")", {}) : options.command;
  if (!job.inner_task.empty()) {
    program.insert(program.begin(), job.inner_task);
    program = in_sh(enter_task_folder, program);
  }
  Words command = slurm::enter_command({details.job, *node, details.folder, terminal, options.quiet});
  command.insert(command.end(), program.begin(), program.end());
  if (!options.quiet) {
    fmt::print(stderr, "ecos-broker: job {} at {}, on {}, in {}\n", details.job.id, printable(job.site),
               printable(*node),
               job.inner_task.empty() ? printable(details.folder) : "the folder of " + quote(job.inner_task));
  }
  if (!job.shell.prefix.empty()) return run_far_away(job.shell, command, terminal);
  ::execvp(command.front().c_str(), argument_vector(command).data());
  return fail("cannot run {}: {}", command.front(), errno_text());
}

}  // namespace ecos::broker
