#include "ecos/ecosd/daemon.hpp"

#include "ecos/base/time.hpp"
#include "ecos/counters/node_topology.hpp"
#include "ecos/ecosd/log.hpp"
#include "ecos/ecosd/metrics/health.hpp"
#include "ecos/files/background.hpp"

namespace ecos {
namespace {

/// Longer rests would let energy counters wrap unseen.
constexpr Seconds longest_rest_between_samples{2};

}  // namespace

Result<std::unique_ptr<Daemon>> Daemon::start(const DaemonConfig& config) {
  Journal journal = ECOS_TRY(Journal::open(config.run_dir, config.state_dir));
  Journal::Recovered recovered = ECOS_TRY(journal.recover());
  if (!recovered.remark.empty()) log(Severity::warning, recovered.remark);
  if (!recovered.entries.empty()) log(Severity::note, "restoring the limits that an earlier run left");
  // Without the orders, it could cap a node that the operator has paused.
  if (!within(Seconds(3), [folder = config.state_dir] { return list_directory(folder); })) {
    ECOS_TRY(journal.close(restore(recovered.entries).left));
    return fail("{} does not answer; mend its file system, or put state_dir on a local one", config.state_dir);
  }
  return std::make_unique<Daemon>(config, ECOS_TRY(read_topology()), std::move(journal), std::move(recovered.entries));
}

Daemon::Daemon(DaemonConfig config, Topology topology, Journal journal, std::vector<JournalEntry> recovered)
    : config_(std::move(config)),
      node_(config_, std::move(topology), std::move(journal), std::move(recovered)),
      next_page_(after(steady_now(), config_.metrics.refresh)) {
  update_constraints();
  restart_trace();
  publish();
}

bool Daemon::rest() {
  if (rest_ == 0 || page_due(steady_now())) return false;
  --rest_;
  tally_.count_rest();
  return true;
}

void Daemon::tick(std::int64_t index) {
  const SteadyTime start = steady_now();
  if (node_.outdated()) {
    log(Severity::note, "the CPUs or their CPUFreq settings have changed; reading them again");
    rebuild();
  }
  ran_under_.assign(node_.clocks.in_force().begin(), node_.clocks.in_force().end());
  const Order* limit = orders_.limit();

  const Sample& sample = node_.counters.read(index);
  const Decision& decision =
      node_.governor.decide(sample, ran_under_, constraints_, limit ? limit->limit_w : std::nullopt);
  node_.clocks.check_effect(sample);
  node_.clocks.apply(decision.caps);
  rest_ = std::min(decision.rest, static_cast<int>(longest_rest_between_samples / config_.interval));

  const TickView tick{
      node_, sample, ran_under_, constraints_, decision, config_.within_mode(config_.governor.max_slowdown), limit};
  jobs_.account(tick);
  tally_.count(tick);
  if (recorder_) recorder_->record(tick);
  if (page_due(start)) {
    next_page_ = after(start, config_.metrics.refresh);
    publish();
  }
  tally_.count_duration(steady_now() - start);
}

Result<> Daemon::reconfigure(const DaemonConfig& config) {
  if (config.run_dir != config_.run_dir || config.state_dir != config_.state_dir) {
    return fail("run_dir and state_dir cannot change while ecosd runs; restart it instead");
  }
  config_ = config;
  orders_.reload();
  rebuild();
  exporter_.listen(config_.metrics.listen);
  next_page_ = std::min(next_page_, after(steady_now(), config_.metrics.refresh));
  return {};
}

void Daemon::take_order(OrderKind kind, std::optional<Order> order) {
  orders_.give(kind, std::move(order));
  update_constraints();
  if (kind == OrderKind::pause && paused()) rebuild();
  orders_.store(Seconds(0.05));
}

void Daemon::maintain() {
  orders_.store(Seconds(0));
  exporter_.listen(config_.metrics.listen);
  const bool expired = orders_.expire();
  if (expired) log(Severity::note, "the time of the operator's pause or power limit is over");
  if (jobs_.maintain() || expired) update_constraints();
}

Result<StepAdmission> Daemon::start_step(const StepStart& request, Sent sent) {
  const Jobs::Begun begun = ECOS_TRY(jobs_.start_step(request, sent));
  // With --cpu-freq, Slurm would take a cap for the value to put back at the step's end.
  if (limited() && !request.cpu_freq) return StepAdmission{begun.cpus};
  // The plugin waits for less than a second, and freeing the counters takes a part of that.
  const bool lifted = node_.clocks.lift(begun.to_lift, Seconds(begun.needs_full_speed ? 0.3 : 0));
  return StepAdmission{begun.cpus, lifted || !begun.needs_full_speed};
}

RestoreReport Daemon::stop() {
  RestoreReport report = node_.clocks.release();
  jobs_.stop();
  return report;
}

void Daemon::rebuild() {
  node_.reconfigure(config_);
  update_constraints();
  restart_trace();
}

/// Whenever the governor starts afresh, so does the trace.
void Daemon::restart_trace() {
  if (recorder_ && recorder_->settings() != config_.trace) recorder_.reset();
  if (!recorder_ && config_.trace.file) recorder_ = std::make_unique<Recorder>(config_.trace);
  if (recorder_) recorder_->begin(node_, config_);
}

void Daemon::update_constraints() {
  rest_ = 0;
  constraints_.resize(node_.topology.cpu_limit());
  node_.counters.keeper().lend(constrain(jobs_.all(), node_, config_, constraints_));
  CpuSet self_clocked;
  for (const Job& job : jobs_.all()) {
    for (const Step& step : job.steps) {
      if (step.request.cpu_freq) self_clocked.add(step.cpus);
    }
  }
  node_.clocks.expect_writer(std::move(self_clocked));
  CpuSet held;
  for (Cpu cpu = 0; cpu < constraints_.size(); ++cpu) {
    if (constraints_[cpu].hold) held.add(cpu);
  }
  if (config_.mode != Mode::observe && !limited()) node_.clocks.lift(held, Seconds(0));
  for (Constraint& constraint : constraints_) {
    if (paused()) constraint.hold = Reason::paused;
    if (config_.mode == Mode::observe) constraint.hold = Reason::observing;
  }
}

void Daemon::publish() {
  MetricPage page;
  page.add("ecos_build_info", {std::string(version())}, 1);
  page.add("ecos_node_info",
           {node_.type, std::string(mode_names.of(config_.mode)), std::string(policy_names.of(config_.governor.policy)),
            std::string(node_.counters.source_name()), node_.clocks.driver()},
           1);
  page.add("ecos_online_cpus", {}, static_cast<double>(node_.topology.cpus().size()));
  page.add("ecos_paused", {}, paused() ? 1 : 0);
  page.add("ecos_max_slowdown_ratio", {}, config_.governor.max_slowdown);
  page.add("ecos_last_tick_timestamp_seconds", {}, unix_seconds(std::chrono::system_clock::now()));
  page.add("ecos_refresh_interval_seconds", {}, std::max(config_.metrics.refresh, config_.interval).count());
  write_health(page, node_);
  write_power_limit(page, orders_.limit_status(node_));
  tally_.write(page, node_, config_);
  jobs_.write(page);
  exporter_.publish(std::move(page));
  exporter_.listen(config_.metrics.listen);
}

Faults Daemon::faults() const {
  Faults faults;
  node_.counters.add_faults(faults);
  node_.clocks.add_faults(faults);
  orders_.add_faults(node_, faults);
  jobs_.add_faults(faults);
  exporter_.add_faults(faults);
  if (recorder_) recorder_->add_faults(faults);
  return faults;
}

}  // namespace ecos
