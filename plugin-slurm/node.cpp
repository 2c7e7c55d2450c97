#include <unistd.h>

#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/process/process.hpp"
#include "plugin.hpp"

namespace ecos::spank {
namespace {

/// How long the controller may take before a launch, and after a job.
constexpr Seconds patience_at_start{0.5};
constexpr Seconds patience_at_end{3};

/// A slurmstepd runs one step.
struct RunningStep {
  StepStart start;
  CpuSet admitted;
  /// Why ecosd did not confirm the step; empty if it did.
  std::string unconfirmed;
  std::optional<Questions> questions;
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

std::vector<GpuSlot> gpus_in(std::string_view list) { return gpu_slots(CpuSet::parse(list).value_or(CpuSet())); }

/// What a daemon that is away would have asked.
Questions usual_questions(const Call& call, bool cores) { return {.job = daemon_will_catch_up(call), .cores = cores}; }

void consult_controller(const Call& call, const Questions& questions, bool ended, Seconds patience) {
  if (!questions.job || !call.arguments.ask_controller || patience <= Seconds()) return;
  const std::int64_t job = item(call.handle, S_JOB_ID);
  auto allocation = ask_controller(job, questions, ended, patience);
  // By then the controller has forgotten them.
  if (allocation && ended) allocation->gpus = gpus_in(variable(call.handle, "SLURM_JOB_GPUS").value_or(""));
  if (allocation) std::ignore = deliver(call, {"allocation", *allocation}, short_patience, job, "allocation");
  if (!allocation) ::slurm_verbose("ecos: %s", allocation.error().message.c_str());
}

void consult_at_end(const Call& call, bool epilog) {
  Request request{"job_questions", {{"job", item(call.handle, S_JOB_ID)}}};
  if (epilog) request.body["epilog"] = true;
  Questions questions =
      ask(call, request, long_patience).and_then(decode<Questions>).value_or(usual_questions(call, epilog));
  questions.gpus = false;
  consult_controller(call, questions, epilog, patience_at_end);
}

void announce(const Call& call, RunningStep& step) {
  const auto reply = deliver(call, {"step_start", step.start}, step.start.passive ? short_patience : long_patience,
                             step.start.facts.job, std::to_string(step.start.step))
                         .and_then(decode<StepAdmission>);
  if (!reply) {
    step.questions =
        step.start.whole_job || step.start.passive || step.start.step == 0 ? usual_questions(call, false) : Questions();
    step.unconfirmed = reply.error().message.substr(0, reply.error().message.find(';'));
    ::slurm_verbose("ecos: %s", reply.error().message.c_str());
    return;
  }
  step.admitted = reply->cpus;
  step.questions = reply->questions;
  step.unconfirmed = reply->confirmed ? "" : "a cap could not be lifted in time";
}

/// Whether this is the one node of a step that speaks to the user.
bool speaks(const Call& call) { return item(call.handle, S_JOB_NODEID) == 0; }

void finish(const Call& call, const RunningStep& step) {
  const StepStart& start = step.start;
  const JobOptions asked = start.flags.over(start.environment);
  if (start.whole_job || start.step == extern_step) consult_at_end(call, false);
  const Request end{"step_end", StepEnd{start.facts.job, start.step, step.exit_status}};
  const bool remembered = daemon_will_catch_up(call);
  if (!remembered) forget(call, start.facts.job, std::to_string(start.step));
  Result<JobFigures> figures =
      (remembered ? deliver(call, end, long_patience, start.facts.job, "step-end") : ask(call, end, long_patience))
          .and_then(decode<JobFigures>);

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
  start.gpus = gpus_in(variable(call.handle, "SLURM_JOB_GPUS").value_or(""));
  const SteadyTime deadline = after(steady_now(), patience_at_start);
  const auto reply = deliver(call, {"job_start", start}, short_patience, start.job, "start");
  // The step that follows asks for a daemon that is away.
  Questions questions = reply.and_then(decode<Questions>).value_or(Questions());
  questions.cores = questions.cores && !variable(call.handle, "SPANK_ECOS_STEP");
  consult_controller(call, questions, false, deadline - steady_now());
}

void start_step(const Call& call) {
  if (::spank_context() != S_CTX_REMOTE) return;
  auto* const handle = call.handle;
  const std::int64_t id = item(handle, S_JOB_STEPID);
  std::uint16_t cpu_count = 0;
  ::spank_get_item(handle, S_JOB_NCPUS, &cpu_count);
  RunningStep& step = running_step().emplace();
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
  // slurmstepd has set the one for this kind of step. The other may be inherited from any node.
  const bool has_jobs_gpus = id == batch_step || id == interactive_step;
  step.start.gpus = gpus_in(variable(handle, has_jobs_gpus ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS").value_or(""));
  if (const auto options = decode<JobStart>(parse_json(variable(handle, job_options_variable, 2048).value_or(""))))
    step.start.job_options = {0, options->flags, options->environment};
  step.start.asks_controller = call.arguments.ask_controller;

  const SteadyTime deadline = after(steady_now(), step.start.passive ? patience_at_start : long_patience);
  announce(call, step);
  if (!step.questions) return;
  // The extern step is not told its job's GPUs.
  step.questions->gpus = step.questions->gpus && id == extern_step;
  const bool hung = step.admitted.empty() && daemon_listens(call.arguments.run_dir);
  if (!hung) consult_controller(call, *step.questions, false, deadline - steady_now());
}

void check_cpuset(const Call& call) {
  auto& step = running_step();
  if (!step || std::exchange(step->forked, true)) return;
  step->start.cpuset = step_cpuset(item(call.handle, S_TASK_PID));
  if (step->start.cpuset.value_or(step->admitted) == step->admitted) return;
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
  if (!daemon_will_catch_up(call)) forget(call, job, "");
  consult_at_end(call, true);
  std::ignore = deliver(call, {"job_end", {{"job", job}}}, long_patience, job, "end");
}

}  // namespace ecos::spank
