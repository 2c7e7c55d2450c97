#include "ecos/ecosd/jobs/placement.hpp"

#include <algorithm>

namespace ecos {
namespace {

constexpr std::size_t most_gpus = 1024;

void adopt_facts(Job& job, const StepStart& request) {
  const bool gpus = job.facts.gpus || request.facts.gpus;
  if (!job.confirmed) {
    const std::int64_t restart = std::max(job.facts.restart, request.facts.restart);
    // The extern step knows next to nothing of its job, and a step within a job may have a name of its own.
    if (request.whole_job || job.facts.name.empty()) job.facts = request.facts;
    job.facts.restart = restart;
  }
  job.facts.gpus = gpus;
}

void adopt_options(Job& job, const StepStart& request) {
  // In a heterogeneous job, only the prolog gets the options of this very component.
  if (request.whole_job) {
    job.flags = job.facts.het_job ? job.flags.over(request.flags) : request.flags;
    job.environment = request.environment;
  } else if (!job.facts.het_job && request.job_options) {
    job.flags = job.flags.over(request.job_options->flags);
    job.environment = job.environment.over(request.job_options->environment);
  }
  // Such a step has no options but its job's.
  if (request.passive) {
    job.flags = job.flags.over(request.flags);
    job.environment = job.environment.over(request.environment);
  }
  if (!job.environment.tag) job.environment.tag = request.environment.tag;
  if (!job.step_tag) job.step_tag = request.flags.tag;
}

}  // namespace

/// Slurm numbers cores as hwloc does. Where slurm.conf has other cores than the machine, it deals out the threads in
/// that order.
CpuSet cpus_of(const CpuSet& cores, std::int64_t threads, const Topology& topology) {
  CpuSet all = topology.cpus();
  if (cores.empty()) return all;
  const auto stated = static_cast<std::size_t>(std::clamp<std::int64_t>(threads, 1, max_cpus));
  const bool wider = stated > topology.cores.front().cpus.size() && (cores.back() + 1) * stated <= all.size();
  const bool differs = wider || cores.back() >= topology.cores.size();
  CpuSet cpus;
  for (std::size_t core = 0, thread = 0; core < topology.cores.size(); ++core) {
    for (const Cpu cpu : topology.cores[core].cpus) {
      if (cores.contains(differs ? thread++ / stated : core)) cpus.add(cpu);
    }
  }
  if (cpus.empty()) return all;
  return cpus;
}

Step& adopt_step(Job& job, const StepStart& request, const Topology& topology) {
  adopt_facts(job, request);
  if (request.asks_controller && !job.confirmed) job.facts.account.clear();
  adopt_options(job, request);
  add_gpus(job, request.gpus);

  const CpuSet& own_cores = request.step_cores.empty() ? request.job_cores : request.step_cores;
  const std::int64_t threads = request.cpu_count / std::max<std::int64_t>(std::ssize(own_cores), 1);
  const CpuSet job_cpus = cpus_of(request.job_cores, threads, topology);
  // A cpuset that holds the whole job says nothing about the step, as with slurmstepd's own under cgroup v2.
  const bool confined = request.cpuset && !request.cpuset->empty() && !std::ranges::includes(*request.cpuset, job_cpus);

  auto step = std::ranges::find(job.steps, request.step, [](const Step& each) { return each.request.step; });
  if (step == job.steps.end()) step = job.steps.emplace(step);
  step->request = request;
  step->cpus = confined ? *request.cpuset : cpus_of(own_cores, threads, topology);
  if (!job.started()) job.cpus = job_cpus;
  if (confined && !std::ranges::includes(job.cpus, step->cpus) && job.cpus == job_cpus) {
    // Slurm's numbers do not fit this machine, so only cpusets say where the job runs.
    job.cpus = {};
    for (Step& each : job.steps) {
      if (!each.request.cpuset) each.cpus = step->cpus;
      job.cpus.add(each.cpus);
    }
  }
  job.cpus.add(step->cpus);
  return *step;
}

void add_gpus(Job& job, const std::optional<std::vector<GpuSlot>>& slots) {
  if (!slots) return;
  if (!job.gpus) job.gpus.emplace();
  for (const GpuSlot& slot : *slots) {
    const bool known = std::ranges::count(*job.gpus, slot.position, &GpuSlot::position) > 0;
    if (!known && job.gpus->size() < most_gpus) job.gpus->push_back(slot);
  }
  job.facts.gpus = job.facts.gpus || !job.gpus->empty();
}

}  // namespace ecos
