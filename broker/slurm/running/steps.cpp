#include "ecos/broker/slurm/running/steps.hpp"

#include <cstdlib>
#include <map>

#include "ecos/base/cpu_set.hpp"
#include "ecos/broker/slurm/batch.hpp"
#include "ecos/broker/slurm/fields.hpp"
#include "ecos/broker/slurm/survey.hpp"
#include "ecos/broker/slurm/values.hpp"

namespace ecos::broker::slurm {
namespace {

constexpr std::string_view allocation_script = R"sh(job=$(scontrol -d -o show job "$1") || exit
ask echo "$job"
ask scontrol -a -o show node "$(echo "$job" | grep "^JobId=$1 " | grep -o ' NodeList=[^ ]*' | tail -n 1 | cut -d= -f2)" || exit
ask scontrol show config
)sh";

/// Each pair of Nodes and CPU_IDs tells the CPUs of some nodes. A core's threads have consecutive numbers.
std::vector<Share> shares_in(const Fields& job, std::string_view shown_nodes) {
  std::map<std::string_view, std::int64_t, std::less<>> threads;
  for (const Fields& node : records_of(shown_nodes, "NodeName="))
    threads[node["NodeName"]] = node.count("ThreadsPerCore").value_or(1);
  std::vector<Share> shares;
  for (std::size_t i = 1; i < job.pairs.size(); ++i) {
    if (job.pairs[i].first != "CPU_IDs") continue;
    const CpuSet cpus = CpuSet::parse(job.pairs[i].second).value_or(CpuSet());
    for (const std::string& node : expand_hosts(job.pairs[i - 1].second).value_or(Words())) {
      const auto known = threads.find(node);
      std::set<std::int64_t> cores;
      for (const auto cpu : cpus)
        cores.insert(static_cast<std::int64_t>(cpu) /
                     (known == threads.end() ? 1 : std::max<std::int64_t>(known->second, 1)));
      shares.push_back({node, std::ssize(cores)});
    }
  }
  std::ranges::stable_partition(shares, [&](const Share& share) { return share.node == job["BatchHost"]; });
  return shares;
}

}  // namespace

Result<Allocation> enter_own_allocation() {
  const char* variable = std::getenv("SLURM_JOB_ID");
  const std::string id = variable == nullptr ? "" : variable;
  if (to_integer(id) <= 0)
    return bad_input("this is not inside a Slurm job; run it in sbatch or salloc, or try --dry-run --cores N");
  const std::string out = ECOS_TRY(
      at("job " + id, Shell{{}, Seconds(120)}.output_of(fmt::format("{}{}", batch_start, allocation_script), {id})));
  const std::vector<Answer> answers = split_answers(out);
  Allocation allocation{.most_steps = read_settings(answers.at(2).output()).most_steps};
  // The numbers at the top are for steps that hold no cores, such as salloc's interactive one.
  const char* step = std::getenv("SLURM_STEP_ID");
  allocation.in_step = step != nullptr && to_integer(step) < 0xFFFFFFF0;
  for (const Fields& job : records_of(answers[0].text, "JobId=")) {
    if (job["JobId"] != id || job["JobState"] != "RUNNING") continue;
    allocation.job = handle_of(job);
    allocation.nodes = shares_in(job, answers[1].text);
  }
  if (allocation.nodes.empty()) return fail("job {} holds no cores; run this in a job that is running", id);
  for (const std::string_view name : words(
           "NTASKS NPROCS NNODES JOB_NUM_NODES CPUS_PER_TASK TRES_PER_TASK NTASKS_PER_NODE NTASKS_PER_CORE "
           "NTASKS_PER_SOCKET NTASKS_PER_GPU MEM_PER_CPU MEM_PER_NODE MEM_PER_GPU DISTRIBUTION HINT OVERCOMMIT OVERLAP "
           "GPUS GPUS_PER_NODE GPUS_PER_TASK CPUS_PER_GPU CPU_BIND CPU_BIND_LIST CPU_BIND_TYPE HOSTFILE LABELIO"))
    ::unsetenv(fmt::format("SLURM_{}", name).c_str());
  return allocation;
}

Words step_command(const JobHandle& job, const std::string& name, std::span<const Share> shares, bool once_a_core) {
  // By default a step holds all of its job's memory and GPUs, and so keeps out the others. One that has to wait for
  // cores may sleep for minutes, so it is better tried again.
  Words command{"srun",
                "--job-name=" + name,
                "--exact",
                "--threads-per-core=1",
                "--mem=0",
                "--gres=none",
                "--immediate=1",
                "--export=ALL",
                "--input=0",
                "--wait=0",
                fmt::format("--kill-on-bad-exit={:d}", once_a_core)};
  command.insert(command.end(), job.srun.begin(), job.srun.end());
  const bool single = shares.size() == 1 && !once_a_core;
  Words hosts;
  for (const Share& share : shares)
    hosts.insert(hosts.end(), single ? 1 : static_cast<std::size_t>(share.cores), share.node);
  command.push_back(fmt::format("--ntasks={}", hosts.size()));
  command.push_back(fmt::format("--cpus-per-task={}", single ? shares.front().cores : 1));
  command.emplace_back(shares.size() == 1 ? "--nodes=1" : "--distribution=arbitrary");
  command.push_back("--nodelist=" + (shares.size() == 1 ? hosts.front() : join(hosts, ",")));
  return command;
}

std::string pose_as_job(std::span<const Share> shares) {
  Words nodes;
  Words counts;
  std::int64_t cores = 0;
  for (const Share& share : shares) {
    nodes.push_back(share.node);
    counts.push_back(std::to_string(share.cores));
    cores += share.cores;
  }
  return fmt::format(
      "unset SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_DISTRIBUTION\n"
      "export SLURM_OVERLAP=1 SLURM_NODELIST={0} SLURM_JOB_NODELIST={0} SLURM_NNODES={1} SLURM_JOB_NUM_NODES={1} "
      "SLURM_NTASKS={2} SLURM_NPROCS={2} SLURM_TASKS_PER_NODE={3}\n",
      shell_quote(join(nodes, ",")), nodes.size(), cores, join(counts, ","));
}

StepTrouble step_trouble(std::string_view said) {
  const auto has = [&](std::string_view phrase) { return said.find(phrase) != std::string_view::npos; };
  if (has("Step limit reached")) return StepTrouble::no_steps_left;
  const bool passing = has("busy") || has("temporarily") || has("timed out") || has("Unable to contact") ||
                       has("prolog is still running");
  return passing ? StepTrouble::busy : StepTrouble::other;
}

bool tells_of_cancellation(std::string_view said) {
  return said.find("*** STEP ") != std::string_view::npos && said.find(" CANCELLED AT ") != std::string_view::npos;
}

void cancel_steps(const Words& steps) {
  // Their cores are free, and their tasks cannot run twice, only once they have gone.
  constexpr std::string_view script = R"sh(scancel --quiet --signal=KILL "$@"
while [ -n "$(squeue --noheader --format=%i --steps="$(IFS=,; echo "$*")" 2>/dev/null)" ]; do sleep 0.5; done)sh";
  if (!steps.empty()) std::ignore = Shell{{}, Seconds(60)}.output_of(script, steps);
}

Result<> keep_only_nodes(const JobHandle& job, const Words& nodes, const std::string& folder) {
  ECOS_TRY(Shell{{}, Seconds(30)}.output_of(R"(cd "$1" && scontrol update JobId="$2" NodeList="$3")",
                                            {folder, job.id, join(nodes, ",")}));
  return {};
}

}  // namespace ecos::broker::slurm
