#include <pwd.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "ecos/process/process.hpp"
#include "plugin.hpp"

namespace ecos::spank {
namespace {

// Slurm's step ids for a batch script, the extern step and salloc's interactive shell.
constexpr std::int64_t batch_step = 0xFFFFFFFB;
constexpr std::int64_t extern_step = 0xFFFFFFFC;
constexpr std::int64_t interactive_step = 0xFFFFFFFA;

/// A slurmstepd runs one step.
struct RunningStep {
  StepStart start;
  CpuSet affinity;
  CpuSet admitted;
  /// Why ecosd did not confirm the step; empty if it did.
  std::string unconfirmed;
  bool forked = false;
  std::uint32_t tasks_ended = 0;
  std::optional<std::int64_t> exit_status;
};

std::optional<RunningStep>& running_step() {
  static std::optional<RunningStep> step;
  return step;
}

std::uint32_t item(spank_t handle, spank_item_t which) {
  std::uint32_t value = 0;
  ::spank_get_item(handle, which, &value);
  return value;
}

CpuSet cores(spank_t handle, spank_item_t which) {
  char* list = nullptr;
  ::spank_get_item(handle, which, &list);
  return CpuSet::parse(list ? list : "").value_or(CpuSet());
}

CpuSet own_affinity() {
  std::array<cpu_set_t, max_cpus / CPU_SETSIZE> mask{};
  CpuSet cpus;
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0) return cpus;
  for (Cpu cpu = 0; cpu < max_cpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.add(cpu);
  }
  return cpus;
}

std::string user_name(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  ::getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  return found ? found->pw_name : std::to_string(uid);
}

/// From slurmstepd's own environment, because the name goes into a file's name and the job's is the user's.
std::string node_name() {
  const char* name = std::getenv("SLURMD_NODENAME");
  return name ? name : host_name();
}

/// The variables may be inherited from another job, or made up; a real one's components have consecutive ids.
std::optional<std::int64_t> het_leader(spank_t handle) {
  const std::int64_t size = std::min<std::int64_t>(number_variable(handle, "SLURM_HET_SIZE").value_or(1), 128);
  const std::int64_t leader =
      number_variable(handle, "SLURM_JOB_ID_HET_GROUP_0").value_or(number_variable(handle, "SLURM_JOB_ID").value_or(0));
  const std::int64_t job = item(handle, S_JOB_ID);
  return size > 1 && leader <= job && job < leader + size ? std::optional(leader) : std::nullopt;
}

JobFacts gather_facts(spank_t handle) {
  const auto text = [&](const char* name) { return variable(handle, name).value_or(""); };
  const uid_t uid = item(handle, S_JOB_UID);
  JobFacts facts{
      .job = item(handle, S_JOB_ID),
      // Slurm 22.05 gives neither to a batch step; ecosd then infers it.
      .restart = std::max<std::int64_t>(item(handle, S_SLURM_RESTART_COUNT),
                                        number_variable(handle, "SLURM_RESTART_COUNT").value_or(0) % 65536),
      .het_job = het_leader(handle),
      .uid = uid,
      .user = user_name(uid),
      .account = text("SLURM_JOB_ACCOUNT"),
      .cluster = text("SLURM_CLUSTER_NAME"),
      .partition = text("SLURM_JOB_PARTITION"),
      .name = text("SLURM_JOB_NAME"),
      .node = node_name(),
      .nodes = std::max<std::int64_t>(
          het_leader(handle) ? nodes_of_whole_job(handle) : number_variable(handle, "SLURM_JOB_NUM_NODES").value_or(1),
          1),
      .gpus = !(text("SLURM_JOB_GPUS") + text("SLURM_STEP_GPUS")).empty() ||
              number_variable(handle, "SLURM_GPUS_ON_NODE") > 0};
  if (const std::uint32_t array = item(handle, S_JOB_ARRAY_ID);
      array != 0 && number_variable(handle, "SLURM_ARRAY_JOB_ID")) {
    facts.array_job = array;
    facts.array_task = item(handle, S_JOB_ARRAY_TASK_ID);
  }
  return facts;
}

void announce(const Call& call, RunningStep& step) {
  const auto reply = deliver(call, {"step_start", step.start}, step.start.facts.job, std::to_string(step.start.step))
                         .and_then(decode<StepAdmission>);
  if (!reply) {
    step.unconfirmed = reply.error().message.substr(0, reply.error().message.find(';'));
    ::slurm_verbose("ecos: %s", reply.error().message.c_str());
    return;
  }
  step.admitted = reply->cpus;
  step.unconfirmed = reply->confirmed ? "" : "a cap could not be lifted in time";
}

/// Whether this is the one node of a step that speaks to the user.
bool speaks(const Call& call) { return item(call.handle, S_JOB_NODEID) == 0; }

void finish(const Call& call, const RunningStep& step) {
  const StepStart& start = step.start;
  const JobOptions asked = start.flags.over(start.environment);
  forget(call, start.facts.job, std::to_string(start.step));
  Result<JobFigures> figures =
      ask(call, {"step_end", StepEnd{start.facts.job, start.step, step.exit_status}}).and_then(decode<JobFigures>);

  if (!step.unconfirmed.empty() && asked.mode.value_or(JobMode::on) != JobMode::on) {
    ::slurm_spank_log("ecos: --ecos=%s could not be confirmed on %s: %s",
                      std::string(job_mode_names.of(*asked.mode)).c_str(), start.facts.node.c_str(),
                      step.unconfirmed.c_str());
  }
  const bool leader = start.facts.het_job.value_or(start.facts.job) == start.facts.job;
  const bool from_here = start.step == batch_step || variable(call.handle, summary_variable) == "node";
  if (!start.whole_job || !from_here || !leader || !speaks(call)) return;
  const std::string summary = summarise(call, {start.facts.job, start.facts.uid, start.facts.nodes,
                                               asked.report.value_or(ReportFormat::summary), std::move(figures)});
  if (!summary.empty()) ::slurm_spank_log("%s", summary.c_str());
}

}  // namespace

void start_job(const Call& call) {
  const char* text = std::getenv("SPANK_ECOS_FLAGS");
  const auto passed = parse_json(text ? text : "");
  JobStart start = decode<JobStart>(passed).value_or(JobStart{});
  start.job = item(call.handle, S_JOB_ID);
  // Without options, the first step says all there is to say.
  if (start.flags.over(start.environment) != JobOptions{})
    std::ignore = deliver(call, {"job_start", start}, start.job, "start");
}

void start_step(const Call& call) {
  if (::spank_context() != S_CTX_REMOTE) return;
  auto* const handle = call.handle;
  const std::int64_t id = item(handle, S_JOB_STEPID);
  std::uint16_t cpu_count = 0;
  ::spank_get_item(handle, S_JOB_NCPUS, &cpu_count);
  RunningStep& step = running_step().emplace();
  step.affinity = own_affinity();
  step.start = {.facts = gather_facts(handle),
                .step = id,
                .pid = ::getpid(),
                .whole_job = id == batch_step || (id == 0 && variable(handle, summary_variable)),
                .passive = id == extern_step || id == interactive_step,
                .cpu_freq = variable(handle, "SLURM_CPU_FREQ_REQ").has_value(),
                .job_cores = cores(handle, S_JOB_ALLOC_CORES),
                .step_cores = cores(handle, S_STEP_ALLOC_CORES),
                .cpu_count = cpu_count,
                .flags = given_flags(),
                .environment = given_environment(handle, false)};
  announce(call, step);
}

void check_cpuset(const Call& call) {
  auto& step = running_step();
  if (!step || std::exchange(step->forked, true)) return;
  // With task/cgroup, slurmstepd has joined the step's cpuset by now.
  const CpuSet now = own_affinity();
  if (now.empty() || now == step->affinity || now == step->admitted) return;
  step->start.cpuset = now;
  announce(call, *step);
}

void end_task(const Call& call) {
  auto& step = running_step();
  if (!step) return;
  const auto status = static_cast<int>(item(call.handle, S_TASK_EXIT_STATUS));
  step->exit_status = std::max<std::int64_t>(step->exit_status.value_or(0), exit_status(status));
  if (++step->tasks_ended >= item(call.handle, S_JOB_LOCAL_TASK_COUNT)) end_step(call);
}

void end_step(const Call& call) {
  if (const auto step = std::exchange(running_step(), std::nullopt)) finish(call, *step);
}

void end_job(const Call& call) {
  const std::int64_t job = item(call.handle, S_JOB_ID);
  forget(call, job, "");
  std::ignore = deliver(call, {"job_end", {{"job", job}}}, job, "end");
}

}  // namespace ecos::spank
