#include "ecos/ecosd/jobs/jobs.hpp"

#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/ecosd/jobs/placement.hpp"
#include "ecos/ecosd/jobs/processes.hpp"
#include "ecos/ecosd/log.hpp"

namespace ecos {
namespace {

constexpr std::size_t most_jobs = 4096;
constexpr std::size_t most_steps = 8192;
constexpr std::size_t most_notes = 8;
constexpr std::size_t most_last_records = 64;
constexpr std::size_t most_ended = 1024;
constexpr Seconds ended_memory = std::chrono::hours(1);
constexpr std::size_t watched_at_once = 4;
constexpr Seconds save_period{5};
/// Enough for a GPU that is well.
constexpr Seconds border_patience{0.03};
/// No job holds a node for this long without running a step on it.
constexpr Seconds longest_rest = std::chrono::days(14);

bool has_ended(const Job& job, std::int64_t step, Sent sent) {
  return sent.uptime && std::ranges::any_of(job.step_usage, [&](const StepUsage& entry) {
           return entry.step == step && entry.end_uptime > *sent.uptime;
         });
}

}  // namespace

Jobs::Jobs(const DaemonConfig& config, Node& node, const Tally& tally)
    : config_(config), node_(node), tally_(tally), boot_id_(read_boot_id()), store_(config) {
  recover();
}

void Jobs::recover() {
  auto saved = load_saved_jobs(config_, boot_id_);
  if (!saved) return;
  const bool same_boot = saved->boot_id == boot_id_;
  if (saved->date) store_.trust_date(*saved->date, same_boot ? saved->uptime : Seconds());
  jobs_ = std::move(saved->jobs);
  // The daemon died between writing such a job's record and saving its end.
  std::erase_if(jobs_, [&](const Job& job) { return store_.holds(make_record(job, job.usage, "", node_, config_)); });
  if (!same_boot) {
    for (Job& job : jobs_) job.rested.reset();
    while (!jobs_.empty()) close(jobs_.back(), "lost");
    if (const auto idle = saved->idle ? saved->idle->record(saved->unallocated, saved->uptime, node_) : std::nullopt)
      store_.add_idle(*idle, true);
    save();
    return;
  }
  ended_ = std::move(saved->ended);
  idle_ = saved->idle.value_or(IdleSpan::from(saved->unallocated, saved->uptime));
  ledger_.resume(saved->uptime, node_.counters.meters().missed_since(saved->marks), saved->unallocated);
  for (Job& job : jobs_) {
    for (Step& step : job.steps) job.open_entry(step, job.start_date + job.usage.elapsed);
    job.steps_changed();
  }
}

Job* Jobs::find(std::int64_t id) {
  const auto found = std::ranges::find(jobs_, id, [](const Job& job) { return job.facts.job; });
  return found == jobs_.end() ? nullptr : &*found;
}

EndedJob* Jobs::find_ended(std::int64_t id) {
  const auto found = std::ranges::find(ended_, id, &EndedJob::job);
  return found == ended_.end() ? nullptr : &*found;
}

Result<Job*> Jobs::find_or_add(std::int64_t id, std::optional<Seconds> since) {
  if (id <= 0 || std::cmp_greater(id, UINT32_MAX)) return bad_input("{} is not a job's id", id);
  if (Job* known = find(id)) return known;
  if (const EndedJob* ended = find_ended(id); ended != nullptr && since && ended->uptime > *since)
    return fail("the job has already ended");
  if (jobs_.size() >= most_jobs) return fail("the node has more than {} jobs", most_jobs);
  return &jobs_.emplace_back(Job{.facts = {.job = id},
                                 .start_uptime = uptime(),
                                 .control_share = config_.mode == Mode::control ? config_.jobs.control_group : 0});
}

Result<> Jobs::start_job(const JobStart& request, Sent sent) {
  Job& job = *ECOS_TRY(find_or_add(request.job, sent.uptime));
  settle(false, sent);
  job.flags = job.flags.over(request.flags);
  job.environment = job.environment.over(request.environment);
  add_gpus(job, request.gpus);
  job.knows_gpus = job.knows_gpus || request.gpus;
  save();
  return {};
}

Result<Jobs::Begun> Jobs::start_step(const StepStart& request, Sent sent) {
  const JobFacts& facts = request.facts;
  if (facts.nodes < 1 || facts.restart < 0 || facts.restart > UINT16_MAX) return bad_input("the job is not possible");
  if (Job* old = find(facts.job); old && old->rested && old->facts.restart < facts.restart) close(*old, "lost", sent);
  Job& job = *ECOS_TRY(find_or_add(facts.job, sent.uptime));
  if (job.steps.size() >= most_steps) return fail("the job has more than {} steps", most_steps);
  if (has_ended(job, request.step, sent)) return fail("the step has already ended");

  settle(true, sent);
  const bool first = !job.started();
  if (const EndedJob* earlier = find_ended(facts.job); first && earlier && request.whole_job && !job.confirmed)
    job.facts.restart = earlier->restart + 1;
  Step& step = adopt_step(job, request, node_.topology);
  job.open_entry(step, date_now() - (uptime() - ledger_.settled_at()));
  job.steps_changed();
  job.suspended = false;
  if (first) begin(job, sent);
  if (!request.passive && job.rested) {
    if (std::exchange(job.posted, std::nullopt)) store_.withdraw(summary_so_far(job));
    job.rested.reset();
  }

  const Wish wish = wish_of(job, &request, config_);
  if (wish.hold && wish.hold != Reason::job_control_group && !request.passive) job.held_because = wish.because;
  if (job.notes.size() < most_notes) job.notes.insert(wish.notes.begin(), wish.notes.end());
  save();
  const CpuSet held = wish.hold ? step.cpus : CpuSet();
  return Begun{step.cpus, first ? job.cpus : held, wish.hold.has_value()};
}

void Jobs::begin(Job& job, Sent sent) {
  const Seconds now = uptime();
  job.start_uptime = ledger_.settled_at();
  job.start_date = date_now() - (now - job.start_uptime);
  if (const auto when = sent.when()) {
    // The meters cannot tell its first joules from those before it.
    job.usage.extrapolated += now - job.start_uptime;
    if (*when < job.start_uptime) backdate(job, *when);
  }
  follow_slurm(job, start_tolerance);
  if (!job.running()) job.rested = job.usage;
}

JobFigures Jobs::end_step(const StepEnd& request, Sent sent) {
  Job* job = find(request.job);
  if (!job) return figures(request.job, std::nullopt);
  const auto step = std::ranges::find(job->steps, request.step, [](const Step& each) { return each.request.step; });
  if (step == job->steps.end()) return figures(request.job, std::nullopt);

  const Seconds before = ledger_.settled_at();
  settle(true, sent);
  if (step->entry) {
    StepUsage& entry = job->step_usage[*step->entry];
    entry.end_uptime = sent.when().value_or(uptime());
    entry.exit_status = std::max(entry.exit_status, request.exit_status);
  }
  if (step->request.whole_job) job->exit_status = request.exit_status;
  // With PrologFlags=RunInJob there is no epilog, and only the extern step tells of the job's end.
  job->finished = job->finished || step->request.whole_job || request.step == extern_step;
  const bool passive = step->request.passive;
  job->steps.erase(step);
  job->steps_changed();
  const bool ends = job->finished && !job->running();
  if (sent.late && ends) job->usage.extrapolated += ledger_.settled_at() - before;
  if (!passive && (job->finished || !job->running())) rest(*job);
  if (ends) close(*job, "ended", sent);
  save();
  return figures(request.job, std::nullopt);
}

void Jobs::end_job(std::int64_t id, Sent sent) {
  if (Job* job = find(id)) {
    const Seconds before = ledger_.settled_at();
    settle(job->started(), sent);
    if (sent.late) job->usage.extrapolated += ledger_.settled_at() - before;
    close(*job, "ended", sent);
  }
  if (EndedJob* ended = find_ended(id)) ended->had_epilog = true;
  save();
}

/// The job has no step left on this node, so this may be its end. Its summary may be about to ask.
void Jobs::rest(Job& job) {
  job.rested = job.usage;
  disclose(job);
  if (job.finished && !job.running()) return;
  job.posted = job.usage.elapsed;
  store_.post(summary_so_far(job));
}

void Jobs::close(Job& job, std::string_view state, Sent sent) {
  if (job.started()) {
    Usage& usage = job.usage;
    if (job.rested && !job.running() && (state == "lost" || usage.elapsed - job.rested->elapsed < epilog_delay)) {
      Amounts since;
      for (const EnergyDomain domain : energy_domains)
        since[domain] = usage.energy[domain].value_or(Energy()) - job.rested->energy[domain].value_or(Energy());
      ledger_.take_back(usage, since);
      job.rested->touched = usage.touched;
      job.rested->energy = usage.energy;
      usage = *job.rested;
    }
    // All of it ran before any daemon's books began.
    if (usage.gaps && usage.total() == Energy()) usage.energy = {};
    if (job.latest_public().elapsed != usage.elapsed || !usage.total()) disclose(job);
    job.told = job.latest_public();
    job.told->touched = usage.touched;
    last_records_.push_front(public_record(job, state));
    last_records_.resize(std::min(last_records_.size(), most_last_records));
    JobRecord exact = make_record(job, usage, state, node_, config_);
    exact.steps = exact_steps(job.step_usage, usage);
    store_.add(exact, last_records_.front());

    const Seconds now = sent.when().value_or(uptime());
    std::erase_if(ended_, [&](const EndedJob& old) { return old.job == exact.job || now - old.uptime > ended_memory; });
    if (ended_.size() >= most_ended) ended_.erase(ended_.begin());
    ended_.push_back({exact.job, exact.restart, now});
    idle_pace_.note_job_end();
  }
  jobs_.erase(jobs_.begin() + (&job - jobs_.data()));
}

bool Jobs::maintain() {
  store_.maintain();
  std::vector<StepEnd> dead;
  std::vector<std::int64_t> forgotten;
  for (const Job& job : jobs_) {
    for (const Step& step : job.steps) {
      if (!is_alive(step.request.pid)) dead.push_back({job.facts.job, step.request.step});
    }
    const Seconds idle = uptime() - job.start_uptime - (job.rested ? job.rested->elapsed : Seconds());
    if (job.steps.empty() && idle > longest_rest) forgotten.push_back(job.facts.job);
  }
  for (const StepEnd& step : dead) end_step(step, {});
  for (const std::int64_t id : forgotten) {
    if (Job* job = find(id)) close(*job, "lost");
  }
  const bool changed = watch_suspensions() || !forgotten.empty();
  if (changed || steady_now() >= next_save_) save(changed || !jobs_.empty() ? Survive::power_loss : Survive::crash);
  return changed || !dead.empty();
}

bool Jobs::watch_suspensions() {
  bool changed = false;
  for (std::size_t i = 0; i < std::min(watched_at_once, jobs_.size()); ++i) {
    Job& job = jobs_[next_watched_++ % jobs_.size()];
    if (looks_suspended(job) == job.suspended) continue;
    settle(true);
    job.suspended = !job.suspended;
    changed = true;
  }
  return changed;
}

void Jobs::account(const TickView& tick) {
  ledger_.settle(node_.counters.meters().readings(), jobs_, std::nullopt, false);
  count_progress(tick);
  if (jobs_.empty()) return;
  const UsageCounter counter(tick);
  bool newly_touched = false;
  for (Job& job : jobs_) {
    if (!job.holds_cpus()) continue;
    const auto before = std::pair(job.usage.touched, job.usage.power_limits.size());
    if (const ThreadSample uncapped = counter.add(job.cpus, job.usage); uncapped.valid) job.at_full_speed = uncapped;
    for (const StepShare& part : job.step_shares) counter.add(part.cpu, part.share, job.step_usage[part.entry].effects);
    newly_touched = newly_touched || std::pair(job.usage.touched, job.usage.power_limits.size()) != before;
  }
  // After a crash, a record must not say that a job was never capped or limited when it was.
  if (newly_touched) save();
}

void Jobs::count_progress(const TickView& tick) {
  const std::vector<ThreadProgress>& progress = tick.decision.effects.progress;
  std::vector<bool> held(progress.size());
  for (Job& job : jobs_) {
    if (!job.holds_cpus()) continue;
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

std::vector<MeterMark> Jobs::settle(bool border, Sent sent) {
  MeterSnapshot snapshot =
      node_.counters.meters().snapshot(after(steady_now(), border && !sent.late ? border_patience : Seconds(-1)));
  ledger_.settle(snapshot.readings, jobs_, sent.when(), border);
  return std::move(snapshot.marks);
}

void Jobs::save(Survive survive) {
  // The books must not get ahead of the requests that still wait.
  if (catching_up_) return;
  next_save_ = after(steady_now(), save_period);
  std::vector<MeterMark> marks = settle(false);
  store_.save(format_saved_jobs({boot_id_, ledger_.settled_at(), store_.trusted_date(), jobs_, ended_, std::move(marks),
                                 ledger_.unallocated(), idle_}),
              survive);
}

void Jobs::catch_up(const std::function<void()>& take_late_requests) {
  catching_up_ = true;
  take_late_requests();
  catching_up_ = false;
  save();
}

void Jobs::record_idle() {
  const auto record = idle_.record(ledger_.unallocated(), ledger_.settled_at(), node_);
  if (record) store_.add_idle(*record, false);
  idle_ = IdleSpan::from(ledger_.unallocated(), ledger_.settled_at());
  if (record || !jobs_.empty()) save();
}

void Jobs::stop() {
  settle(false);
  record_idle();
  save(Survive::crash);
  store_.stop();
}

void Jobs::disclose(Job& job) {
  DomainEnergy power;
  const auto readings = node_.counters.meters().readings();
  const double share = static_cast<double>(job.cpus.size()) / static_cast<double>(node_.topology.cpus().size());
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const auto mean = tally_.power_of_reading(i);
    const bool card = !readings[i].card.empty();
    if (mean && (!card || job.cards.contains(readings[i].card)))
      credit(power[readings[i].domain], *mean * Seconds(card ? 1 : share));
  }
  disclosure_.disclose(job, power, config_.metrics.refresh, steady_now());
}

JobRecord Jobs::summary_so_far(const Job& job) const {
  return make_record(job, job.latest_public(), "running", node_, config_);
}

JobRecord Jobs::public_record(const Job& job, std::string_view state) const {
  const Usage& usage = job.latest_public();
  JobRecord record = make_record(job, usage, state, node_, config_);
  const bool exact = job.facts.uid == 0 && usage.elapsed == job.usage.elapsed;
  record.steps = exact ? exact_steps(job.step_usage, usage) : public_steps(job.step_usage, job.shown, usage);
  return record;
}

}  // namespace ecos
