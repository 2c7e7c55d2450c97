#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "ecos/files/files.hpp"
#include "plugin.hpp"

namespace ecos::spank {
namespace {

/// What an srun or salloc that prints the job's summary needs at its exit.
struct Submission {
  bool prints = false;
  ReportFormat format = ReportFormat::summary;
  std::optional<JobOptions> last_component;
  std::optional<std::int64_t> outer_job;
  std::int64_t job = 0;
  std::int64_t nodes = 0;
};

Submission& submission() {
  static Submission own;
  return own;
}

/// Slurm does not tell a plugin whether srun makes its own allocation.
bool joins_a_job(spank_t handle) {
  const std::string command = read_file("/proc/self/cmdline", 1U << 22U).value_or("");
  const auto names_job = [](std::string_view word) { return word == "--jobid" || word.starts_with("--jobid="); };
  return variable(handle, "SLURM_JOB_ID") || variable(handle, "SLURM_JOBID") ||
         std::ranges::any_of(split(command, '\0'), names_job);
}

Result<JobFigures> local_figures(const Call& call, std::int64_t job) {
  return ask(call, {"job_figures", {{"job", job}}}, short_patience).and_then(decode<JobFigures>);
}

}  // namespace

void prepare_submission(const Call& call) {
  Submission& own = submission();
  own.format = given_flags().over(given_environment(call.handle, true)).report.value_or(own.format);
  const bool allocator = ::spank_context() == S_CTX_ALLOCATOR;
  const bool lone_srun = !allocator && !joins_a_job(call.handle);
  end_component(call.handle, allocator || lone_srun);
  const JobOptions flags = given_flags();
  if (std::exchange(own.last_component, flags).value_or(flags) != flags && !lone_srun) {
    write_all(STDERR_FILENO,
              allocator ? "ecos: a later component's own options apply only where the site sets PrologFlags=Alloc\n"
                        : "ecos: all components of a step get the last value of each --ecos option\n");
  }
  own.outer_job = number_variable(call.handle, "SLURM_JOB_ID");
  ::unsetenv(summary_variable);
  // So a prolog knows that a step will follow it.
  if (allocator) ::spank_job_control_unsetenv(call.handle, "ECOS_STEP");
  if (!allocator) ::spank_job_control_setenv(call.handle, "ECOS_STEP", "1", 1);
  if (allocator) {
    own.prints = std::string_view(program_invocation_short_name) == "salloc";
  } else if (lone_srun) {
    // Only srun knows when all nodes are done, but only the nodes have figures if there is no shared folder.
    own.prints = call.arguments.shared_records || local_figures(call, 0).value_or(JobFigures{}).shared_records;
    ::setenv(summary_variable, own.prints ? "srun" : "node", 1);
  }
}

void note_allocation(const Call& call) {
  std::uint32_t job = 0;
  ::spank_get_item(call.handle, S_JOB_ID, &job);
  // This comes once for each component of a heterogeneous job, the leader first.
  if (submission().job == 0) submission().job = job;
  submission().nodes = nodes_of_whole_job(call.handle);
}

void finish_submission(const Call& call) {
  Submission own = std::exchange(submission(), {});
  // salloc has put its job into its own environment by now.
  if (const auto job = number_variable(call.handle, "SLURM_JOB_ID");
      ::spank_context() == S_CTX_ALLOCATOR && job != own.outer_job) {
    own.job = job.value_or(0);
    own.nodes = nodes_of_whole_job(call.handle);
  }
  if (!own.prints || own.job == 0) return;
  const std::string summary =
      summarise(call, {own.job, ::getuid(), own.nodes, own.format, local_figures(call, own.job)});
  if (!summary.empty()) write_all(STDERR_FILENO, summary + '\n');
}

}  // namespace ecos::spank
