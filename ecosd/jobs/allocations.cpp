// What the plugin is to ask Slurm's controller about a job, and what the answers change.
#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/ecosd/jobs/jobs.hpp"
#include "ecos/ecosd/jobs/placement.hpp"

namespace ecos {
namespace {

/// Of a launch's prolog and steps, only one waits for a controller that is slow.
constexpr Seconds pause_between_questions{10};
constexpr Seconds node_memory = std::chrono::hours(1);
/// Slurm counts in whole seconds, and stops a job's processes two seconds after it has suspended it.
constexpr Seconds suspension_tolerance{4};

}  // namespace

Questions Jobs::questions(std::int64_t id, Moment moment) {
  Job* job = find(id);
  Questions questions{.job = true, .cores = job == nullptr || !job->started(), .node = steady_now() >= ask_about_node_};
  questions.gpus = !node_.counters.cards().empty() && (job == nullptr || !job->knows_gpus);
  if (job == nullptr) {
    // Only its epilog comes to a node on which a job ran no step.
    const EndedJob* ended = find_ended(id);
    return moment == Moment::epilog && (ended == nullptr || ended->had_epilog) ? questions : Questions();
  }
  if (moment == Moment::start) {
    if (job->confirmed || steady_now() < job->next_question) return {};
    job->next_question = after(steady_now(), pause_between_questions);
    return questions;
  }
  const bool in_doubt = job->usage.suspended > suspension_tolerance || job->usage.stepless > suspension_tolerance;
  return !job->confirmed || !job->started() || in_doubt ? questions : Questions();
}

Result<> Jobs::take_allocation(const Allocation& allocation, Sent sent) {
  const JobFacts& facts = allocation.facts;
  if (facts.nodes < 1 || facts.restart < 0 || facts.restart > UINT16_MAX) return bad_input("the job is not possible");
  if (allocation.node && allocation.node->usable_cpus > 0) {
    slurm_node_ = allocation.node;
    ask_about_node_ = after(steady_now(), node_memory);
  }
  const Seconds asked = sent.uptime.value_or(uptime());
  if (!allocation.age && find(facts.job) == nullptr) return {};
  // At the epilog, the job may have ended here with its last step, and then it began before that. A short one
  // can even have ended before the start that Slurm tells.
  const Seconds since = allocation.ended ? asked - allocation.age.value_or(Seconds()) - start_tolerance : asked;
  Job& job = *ECOS_TRY(find_or_add(facts.job, since));
  settle(true, sent);

  const JobFacts before = std::exchange(job.facts, facts);
  job.facts.gpus = before.gpus;
  if (!allocation.age) job.facts.restart = before.restart;
  job.confirmed = true;
  job.whole_node = job.whole_node || allocation.whole_node;
  add_gpus(job, allocation.gpus);
  job.knows_gpus = job.knows_gpus || allocation.gpus;
  // The first answer stands, since the wall clock may jump.
  if (allocation.age && !job.allocated_uptime) job.allocated_uptime = asked - *allocation.age;

  const bool first = !job.started() && allocation.cores && allocation.age;
  if (first) {
    job.cpus = cpus_of(*allocation.cores, slurm_node_ ? slurm_node_->threads_per_core : 1, node_.topology);
    begin(job, sent);
  }
  if (job.started()) follow_slurm(job, first && allocation.ended ? Seconds() : start_tolerance);
  if (job.started() && allocation.suspended) correct_suspension(job, *allocation.suspended);
  save();
  return {};
}

void Jobs::follow_slurm(Job& job, Seconds tolerance) {
  if (slurm_node_) {
    // Slurm may keep some cores for the system, and a job that has all the others has the node.
    const auto cpus = std::ssize(node_.topology.cpus());
    job.whole_node = job.whole_node || std::ssize(job.cpus) * slurm_node_->cpus >= cpus * slurm_node_->usable_cpus;
    job.gpus_come_with_node = !slurm_node_->deals_out_gpus;
  }
  if (job.allocated_uptime && job.start_uptime - *job.allocated_uptime > tolerance)
    backdate(job, *job.allocated_uptime);
}

void Jobs::backdate(Job& job, Seconds start) {
  const Seconds earlier = job.start_uptime - start;
  ledger_.reassign(jobs_, job, start, 1, true);
  job.start_uptime = start;
  job.start_date -= earlier;
  job.usage.elapsed += earlier;
  job.usage.stepless += earlier;
  job.usage.weights.cpus += earlier.count() * static_cast<double>(job.cpus.size());
  if (job.gpus) job.usage.weights.gpus += earlier.count() * static_cast<double>(job.gpus->size());
  if (job.rested) job.rested = job.usage;
}

/// A user can stop a job's processes too, and a node without any cannot see that the job is suspended.
void Jobs::correct_suspension(Job& job, Seconds suspended) {
  Usage& usage = job.usage;
  const Seconds excess = usage.suspended - suspended;
  Seconds regained{};
  if (excess > suspension_tolerance) {
    regained = excess;
    ledger_.reassign(jobs_, job, job.start_uptime, excess / usage.suspended, false);
    usage.weights.cpus += excess.count() * static_cast<double>(job.cpus.size());
  } else if (const Seconds unseen = std::min(-excess, usage.stepless); unseen > suspension_tolerance) {
    regained = -unseen;
    Amounts outside_steps;
    for (const EnergyDomain domain : energy_domains) {
      if (domain == EnergyDomain::gpu) continue;
      outside_steps[domain] = usage.energy[domain].value_or(Energy());
      for (const StepUsage& step : job.step_usage) outside_steps[domain] += step.energy[domain] * -1;
    }
    Amounts part;
    add_share(part, outside_steps, unseen / usage.stepless);
    ledger_.take_back(usage, part);
    usage.stepless -= unseen;
  } else {
    return;
  }
  usage.suspended -= regained;
  usage.elapsed += regained;
  if (job.rested) job.rested = usage;
}

}  // namespace ecos
