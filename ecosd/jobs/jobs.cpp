#include "ecos/ecosd/jobs/jobs.hpp"

#include <algorithm>
#include <csignal>

#include "ecos/base/time.hpp"
#include "ecos/ecosd/jobs/saved_jobs.hpp"
#include "ecos/ecosd/log.hpp"

namespace ecos {
namespace {

constexpr std::size_t most_jobs = 4096;
constexpr std::size_t most_steps = 8192;
constexpr std::size_t most_notes = 8;
constexpr std::size_t remembered_jobs = 64;
constexpr Seconds save_period{5};
constexpr Seconds post_period{60};
/// No job holds a node for this long without running a step on it.
constexpr Seconds longest_rest = std::chrono::days(14);

Seconds uptime() { return steady_now().time_since_epoch(); }

/// A process in another namespace has the id 0, and counts as alive.
bool alive(std::int64_t pid) { return pid <= 0 || ::kill(static_cast<pid_t>(pid), 0) == 0 || errno != ESRCH; }

/// Slurm numbers cores as hwloc does. Where slurm.conf has other cores than the machine, it deals out the threads in
/// that order.
CpuSet cpus_of(const CpuSet& cores, const StepStart& request, const Topology& topology) {
  CpuSet all = topology.cpus();
  if (cores.empty()) return all;
  const CpuSet& counted = request.step_cores.empty() ? cores : request.step_cores;
  const auto stated = std::max<std::size_t>(
      static_cast<std::size_t>(std::clamp<std::int64_t>(request.cpu_count, 0, max_cpus)) / counted.size(), 1);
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

void adopt_step(Job& job, const Step& step, const CpuSet& job_cpus) {
  const StepStart& request = step.request;
  // The extern step knows next to nothing of its job, and a step within a job may have a name of its own.
  const std::int64_t restart = std::max(job.facts.restart, request.facts.restart);
  if (request.whole_job || job.facts.name.empty()) job.facts = request.facts;
  job.facts.restart = restart;
  job.facts.gpus = job.facts.gpus || request.facts.gpus;
  // In a heterogeneous job, only the prolog gets the options of this very component.
  if (request.whole_job) job.flags = job.facts.het_job ? job.flags.over(request.flags) : request.flags;
  if (request.whole_job) job.environment = request.environment;
  if (!job.environment.tag) job.environment.tag = request.environment.tag;
  if (!job.step_tag) job.step_tag = request.flags.tag;

  std::erase_if(job.steps, [&](const Step& other) { return other.request.step == request.step; });
  job.steps.push_back(step);
  if (!job.started()) job.cpus = job_cpus;
  if (request.cpuset && !std::ranges::includes(job.cpus, step.cpus) && job.cpus == job_cpus) {
    // Slurm's numbers do not fit this machine, so only cpusets say where the job runs.
    job.cpus = {};
    for (const Step& each : job.steps) job.cpus.add(each.request.cpuset.value_or(CpuSet()));
  }
  job.cpus.add(step.cpus);
}

}  // namespace

Jobs::Jobs(const DaemonConfig& config, Node& node, const Tally& tally)
    : config_(config), node_(node), tally_(tally), boot_id_(read_boot_id()), store_(config) {
  recover();
}

void Jobs::recover() {
  const std::string path = config_.state_dir + "/jobs";
  if (!exists(path)) return;
  auto saved = read_file(path, 64U << 20U).and_then(parse_saved_jobs);
  if (!saved) {
    log(Severity::warning, fmt::format("{}: {}; jobs that run now get no record", path, saved.error().message));
    return;
  }
  jobs_ = std::move(saved->jobs);
  for (Job& job : jobs_) job.compare_ranks_afresh();
  if (saved->boot_id == boot_id_) {
    Ledger::settle_missed(node_.counters.meters().missed_since(saved->marks), node_, jobs_);
    return;
  }
  for (Job& job : jobs_) job.rested.reset();
  while (!jobs_.empty()) close(jobs_.back(), "lost");
  save();
}

Job* Jobs::find(std::int64_t id) {
  const auto found = std::ranges::find(jobs_, id, [](const Job& job) { return job.facts.job; });
  return found == jobs_.end() ? nullptr : &*found;
}

Result<Job*> Jobs::find_or_add(std::int64_t id) {
  if (id <= 0 || std::cmp_greater(id, UINT32_MAX)) return bad_input("{} is not a job's id", id);
  if (Job* known = find(id)) return known;
  if (jobs_.size() >= most_jobs) return fail("the node has more than {} jobs", most_jobs);
  return &jobs_.emplace_back(Job{.facts = {.job = id}, .start_uptime = uptime()});
}

Result<> Jobs::start_job(const JobStart& request) {
  Job& job = *ECOS_TRY(find_or_add(request.job));
  job.flags = job.flags.over(request.flags);
  job.environment = job.environment.over(request.environment);
  save();
  return {};
}

Result<Jobs::Begun> Jobs::start_step(const StepStart& request) {
  const JobFacts& facts = request.facts;
  if (facts.nodes < 1 || facts.restart < 0 || facts.restart > UINT16_MAX) return bad_input("the job is not possible");
  if (!alive(request.pid)) return fail("the step has already ended");
  if (Job* old = find(facts.job); old && old->rested && old->facts.restart < facts.restart) close(*old, "lost");
  Job& job = *ECOS_TRY(find_or_add(facts.job));
  if (job.steps.size() >= most_steps) return fail("the job has more than {} steps", most_steps);

  const bool first = !job.started();
  if (first) {
    settle(true);
    const auto earlier = std::ranges::find(ended_, facts.job, &JobRecord::job);
    if (request.whole_job && earlier != ended_.end()) job.facts.restart = earlier->restart + 1;
    job.start_date = date_now();
    job.start_uptime = uptime();
  }
  const CpuSet job_cpus = cpus_of(request.job_cores, request, node_.topology);
  const CpuSet mapped = request.step_cores.empty() ? job_cpus : cpus_of(request.step_cores, request, node_.topology);
  const Step step{request, request.cpuset.value_or(mapped)};
  adopt_step(job, step, job_cpus);
  job.compare_ranks_afresh();
  if (!request.passive && job.rested) {
    store_.withdraw(record(job, job.shown, "running"));
    job.rested.reset();
  }

  const Wish wish = wish_of(job, &request, config_);
  if (wish.hold && !request.passive) job.held_because = wish.because;
  if (job.notes.size() < most_notes) job.notes.insert(wish.notes.begin(), wish.notes.end());
  save();
  const CpuSet held = wish.hold ? step.cpus : CpuSet();
  return Begun{step.cpus, first ? job.cpus : held, wish.hold.has_value()};
}

JobFigures Jobs::end_step(const StepEnd& request) {
  Job* job = find(request.job);
  if (!job) return figures(request.job, std::nullopt);
  const auto step = std::ranges::find(job->steps, request.step, [](const Step& each) { return each.request.step; });
  if (step != job->steps.end()) {
    const bool passive = step->request.passive;
    if (step->request.whole_job) {
      job->finished = true;
      job->exit_status = request.exit_status;
    }
    job->steps.erase(step);
    job->compare_ranks_afresh();
    if (!passive && (job->finished || !job->running())) rest(*job);
    if (job->finished && !job->running()) close(*job, "ended");
    save();
  }
  return figures(request.job, std::nullopt);
}

void Jobs::note_late_start(std::int64_t id, Seconds late) {
  if (Job* job = find(id); job != nullptr && job->started() && late > job->usage.elapsed + Seconds(1))
    job->usage.gaps = true;
}

void Jobs::end_job(std::int64_t id, Seconds late) {
  Job* job = find(id);
  if (!job) return;
  settle(job->started());
  if (Usage& usage = job->usage; late > Seconds(1) && late < usage.elapsed) {
    // It ended while no daemon ran, so the meters cannot tell its last joules from those after it.
    const double own = 1 - late / usage.elapsed;
    for (std::optional<Energy>& energy : usage.energy) {
      if (energy) energy = *energy * own;
    }
    usage.elapsed *= own;
    usage.coarse = true;
  }
  close(*job, "ended");
  save();
}

/// The job has no step left on this node, so this may be its end. Its summary may be about to ask.
void Jobs::rest(Job& job) {
  settle(true);
  job.rested = job.usage;
  job.shown = disclose(job);
  if (!job.finished || job.running()) store_.post(record(job, job.shown, "running"));
}

void Jobs::close(Job& job, std::string_view state) {
  if (job.started()) {
    if (job.rested && (state == "lost" || job.usage.elapsed - job.rested->elapsed < epilog_delay)) {
      ledger_.take_back(job.usage, *job.rested);
      job.rested->touched = job.usage.touched;
      job.usage = *job.rested;
    }
    if (job.shown.elapsed != job.usage.elapsed) job.shown = disclose(job);
    job.shown.touched = job.usage.touched;
    ended_.push_front(record(job, job.shown, state));
    ended_.resize(std::min(ended_.size(), remembered_jobs));
    store_.add(record(job, job.usage, state), ended_.front());
  }
  jobs_.erase(jobs_.begin() + (&job - jobs_.data()));
}

bool Jobs::maintain() {
  store_.maintain();
  std::vector<StepEnd> dead;
  std::vector<std::int64_t> forgotten;
  const bool post_due = steady_now() >= next_post_;
  for (const Job& job : jobs_) {
    for (const Step& step : job.steps) {
      if (!alive(step.request.pid)) dead.push_back({job.facts.job, step.request.step});
    }
    const Seconds idle = uptime() - job.start_uptime - (job.rested ? job.rested->elapsed : Seconds());
    if (job.steps.empty() && idle > longest_rest) forgotten.push_back(job.facts.job);
    if (post_due && job.rested && idle > epilog_delay) store_.post(record(job, job.shown, "running"));
  }
  if (post_due) next_post_ = after(steady_now(), post_period);
  for (const StepEnd& step : dead) end_step(step);
  for (const std::int64_t id : forgotten) {
    if (Job* job = find(id)) close(*job, "lost");
  }
  if (!forgotten.empty() || (!jobs_.empty() && steady_now() >= next_save_)) save();
  return !dead.empty() || !forgotten.empty();
}

void Jobs::account(const TickView& tick) {
  ledger_.settle(node_.counters.meters().readings(), node_, jobs_);
  count_progress(tick);
  if (jobs_.empty()) return;
  const UsageCounter counter(tick);
  bool newly_touched = false;
  for (Job& job : jobs_) {
    if (!job.started()) continue;
    const auto before = std::pair(job.usage.touched, job.usage.power_limits.size());
    job.usage.elapsed = uptime() - job.start_uptime;
    if (const ThreadSample uncapped = counter.add(job.cpus, job.usage); uncapped.valid) job.at_full_speed = uncapped;
    newly_touched = newly_touched || std::pair(job.usage.touched, job.usage.power_limits.size()) != before;
  }
  // After a crash, a record must not say that a job was never capped or limited when it was.
  if (newly_touched) save();
}

void Jobs::count_progress(const TickView& tick) {
  const std::vector<ThreadProgress>& progress = tick.decision.effects.progress;
  std::vector<bool> held(progress.size());
  for (Job& job : jobs_) {
    for (const Cpu cpu : job.cpus) {
      // A job keeps a CPU that has gone offline.
      if (cpu >= held.size()) continue;
      held[cpu] = true;
      job.ranks.add(cpu, tick.sample, progress[cpu]);
    }
    job.usage.progress = job.earlier_progress;
    job.usage.progress.add_later(job.ranks.sums());
  }
  for (Cpu cpu = 0; cpu < held.size(); ++cpu) {
    if (!held[cpu]) outside_.add(cpu, tick.sample, progress[cpu]);
  }
}

std::vector<MeterMark> Jobs::settle(bool fresh) {
  MeterSnapshot snapshot = node_.counters.meters().snapshot(after(steady_now(), Seconds(fresh ? 0.01 : -1)));
  ledger_.settle(snapshot.readings, node_, jobs_);
  for (Job& job : jobs_) {
    if (job.started()) job.usage.elapsed = uptime() - job.start_uptime;
  }
  return std::move(snapshot.marks);
}

void Jobs::save() {
  next_save_ = after(steady_now(), save_period);
  std::vector<MeterMark> marks = settle(false);
  store_.save(format_saved_jobs({boot_id_, jobs_, std::move(marks)}));
}

Usage Jobs::disclose(const Job& job) {
  DomainEnergy power;
  for (const EnergyReading& reading : node_.counters.meters().readings()) {
    const auto mean = tally_.power(node_, reading.domain, reading.socket);
    std::optional<Energy>& sum = power.at(static_cast<std::size_t>(reading.domain));
    if (mean) sum = sum.value_or(Energy()) + *mean * Seconds(1);
  }
  const double share = static_cast<double>(job.cpus.size()) / static_cast<double>(node_.topology.cpus().size());
  return disclosure_.disclose(job, power, share, config_.metrics.refresh, steady_now());
}

JobRecord Jobs::record(const Job& job, const Usage& usage, std::string_view state) const {
  return make_record(job, usage, state, node_, config_);
}

}  // namespace ecos
