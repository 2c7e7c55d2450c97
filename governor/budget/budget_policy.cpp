#include "ecos/governor/budget/budget_policy.hpp"

#include <algorithm>

namespace ecos::budget {
namespace {

/// A thread that stalls less than this at full speed is never probed.
constexpr double stall_gate = 0.1;
constexpr Power usual_platform_per_socket = watts(50);
/// For weighing the platform against sockets that have no meter.
constexpr Power usual_socket_power = watts(150);
/// A parallel job waits for whichever node errs on the slow side, so each spends only this much of the budget.
constexpr double parallel_share = 0.8;
constexpr std::size_t remembered_phases = 32;

}  // namespace

BudgetPolicy::BudgetPolicy(const Topology& topology, std::span<const ClockDomain> domains,
                           const GovernorSettings& settings)
    : settings_(settings),
      threads_(topology.cpu_limit()),
      teams_(remembered_phases + topology.cores.size()),
      sockets_(topology.socket_limit()),
      savings_(topology.socket_limit()),
      platform_per_socket_(settings.platform_power ? *settings.platform_power / static_cast<double>(sockets_.size())
                                                   : usual_platform_per_socket) {
  for (const ClockDomain& domain : domains) {
    const Ladder ladder(domain);
    ladder_of_.push_back(static_cast<std::size_t>(std::ranges::find(ladders_, ladder) - ladders_.begin()));
    if (ladder_of_.back() == ladders_.size()) ladders_.push_back(ladder);
  }
}

void BudgetPolicy::wish(const PolicyInput& input, std::span<Choice> wishes, Effects& effects) {
  const Sample& sample = input.sample;
  teams_.start_sample();
  for (std::size_t socket = 0; socket < sockets_.size(); ++socket) {
    const std::optional<Power> power = sample.socket_power[socket];
    sockets_[socket] = {power > watts(0) && power < watts(1e6) ? power : std::nullopt};
    savings_[socket] = {};
  }
  estimate_platform(sample);

  for (const ThreadView& view : input.threads) sort_thread(input, view, threads_[view.cpu]);
  for (const ThreadView& view : input.threads) enrol(input, view, threads_[view.cpu]);
  for (Team* team : teams_.active()) {
    team->measure(sample.index, sockets_);
    team->effect = team->phase.effect(team->phase.mixed() ? team->phase.rung() : team->roll.rung);
    const Power sockets = team->power.value_or(usual_socket_power * team->socket_count);
    team->means = {.budget = 1,
                   .allowance = 1,
                   .credit = 1,
                   .platform_ratio = team->socket_count > 0 ? platform_per_socket_ * team->socket_count / sockets : 0};
  }
  for (const ThreadView& view : input.threads) settle_account(input, view, threads_[view.cpu], effects);
  estimate_saving(effects);

  const bool in_step = std::exchange(last_index_, sample.index) + 1 == sample.index;
  for (Team* team : teams_.active()) {
    const std::int64_t length = team->phase.trial_length();
    // After missed ticks a trial's end may have passed unseen.
    const bool over =
        team->trial_ends(sample.index) || (!in_step && static_cast<double>(sample.index % length + 1) <= sample.weight);
    if (over && team->roll.members > 0) team->phase.choose((sample.index + 1) / length, team->means);
  }
  for (std::size_t i = 0; i < wishes.size(); ++i) wishes[i] = wish_of(input.threads[i], threads_[input.threads[i].cpu]);
}

/// Keeps the thread in its phase, or takes it out and looks for another.
void BudgetPolicy::sort_thread(const PolicyInput& input, const ThreadView& view, Thread& thread) {
  const Constraint& constraint = input.constraints[view.cpu];
  if (thread.job != constraint.job) thread = {.job = constraint.job};
  const double slowdown = constraint.max_slowdown.value_or(settings_.max_slowdown);
  thread.budget = slowdown / (1 + slowdown) * (is_parallel(constraint) ? parallel_share : 1);
  thread.previous_rung = std::exchange(thread.rung, ladders_[ladder_of_[view.domain]].rung_of(view.in_force));
  if (!view.governed) {
    thread.team = nullptr;
    thread.account.forget_credit();
    return;
  }

  const ThreadSample& counts = input.sample.threads[view.cpu];
  thread.signature = Signature::of(counts);
  thread.rhythm.observe(thread.signature, std::log(counts.clock().si()));
  const Applicant applicant{thread.job, ladder_of_[view.domain], thread.signature, thread.rhythm};
  if (Team* team = thread.team) {
    if (!stays_in(team->phase, thread, counts.clock())) {
      team->roll.left += 1;
      thread.team = nullptr;
      thread.rhythm.upset();
    } else if (thread.rung == 0 && teams_.has_larger_double(*team, applicant)) {
      thread.team = nullptr;
    }
  }
  if (!thread.team && thread.rung == 0) {
    thread.team = find_team(input, view, applicant);
    if (!thread.team) return;
    thread.whole_trial = false;
    if (std::exchange(thread.home, thread.team->id) != thread.home) thread.needs_standing = true;
  }
  if (!thread.team) return;
  thread.team->roll.members += 1;
  thread.team->roll.rung = std::max(thread.team->roll.rung, thread.rung);
}

bool BudgetPolicy::stays_in(const Phase& phase, const Thread& thread, Frequency clock) {
  if (phase.mixed() || thread.rhythm.restless()) return phase.mixed() && thread.rhythm.restless();
  Signature own = thread.signature;
  own.rate -= thread.standing.offset();
  if (phase.explains(own, thread.rung, thread.rhythm.jitter())) return true;
  const bool lifted_late = thread.previous_rung > thread.rung && clock < phase.clock_at(thread.rung) * 0.9;
  return lifted_late && phase.explains(own, thread.previous_rung, thread.rhythm.jitter());
}

Team* BudgetPolicy::find_team(const PolicyInput& input, const ThreadView& view, const Applicant& applicant) {
  const bool mixed = applicant.rhythm.restless();
  if (!mixed && applicant.signature.stalls < stall_gate) return nullptr;
  if (Team* known = teams_.find(applicant)) return known;
  Team* team = teams_.make(applicant);
  if (!team) return nullptr;
  const Ladder& ladder = ladders_[applicant.ladder];
  const Frequency full_speed = input.sample.threads[view.cpu].clock();
  if (mixed) {
    team->phase.start_mixed(ladder, full_speed);
  } else {
    team->phase.start_steady(ladder, full_speed, applicant.signature, view.neighbourhood_stalls);
  }
  return team;
}

/// Adds the thread's sample to its phase's trial.
void BudgetPolicy::enrol(const PolicyInput& input, const ThreadView& view, Thread& thread) {
  thread.trial_rate.reset();
  if (!thread.team) return;
  Team& team = *thread.team;
  const ThreadSample& counts = input.sample.threads[view.cpu];
  team.roll.sockets.set(view.socket % team.roll.sockets.size());
  sockets_[view.socket].depth_sum += team.phase.depth(thread.rung);
  sockets_[view.socket].threads += 1;

  double rate = thread.signature.rate;
  if (team.phase.mixed()) {
    if (team.trial_starts(input.sample.index)) {
      thread.trial_sum = thread.trial_weight = 0;
      thread.whole_trial = true;
    }
    const double weight = team.taper(input.sample.index);
    thread.trial_sum += weight * counts.instructions;
    thread.trial_weight += weight * counts.busy.count();
    if (!thread.whole_trial || !team.trial_ends(input.sample.index)) return;
    thread.whole_trial = false;
    rate = std::log(thread.trial_sum / thread.trial_weight);
    if (thread.needs_standing && team.phase.rung() > 0) return;
  } else if (thread.rung != team.roll.rung) {
    if (thread.needs_standing && thread.rung == 0) {
      thread.standing = Standing(rate - team.phase.rate_level());
      thread.needs_standing = false;
      team.roll.joined += 1;
    }
    return;
  }
  if (std::exchange(thread.needs_standing, false)) {
    thread.standing = Standing(rate - team.phase.rate_level());
    team.roll.joined += 1;
  }
  thread.trial_rate = rate - thread.standing.offset();
  team.roll.measured += 1;
  team.roll.signature_sum.rate += *thread.trial_rate;
  team.roll.signature_sum.misses += thread.signature.misses;
  team.roll.signature_sum.stalls += thread.signature.stalls;
  team.roll.clock_sum += counts.clock();
  team.roll.cap_ignored =
      team.roll.cap_ignored || (view.in_force && counts.cycle_rate(input.sample.elapsed) > *view.in_force * 1.15);
}

void BudgetPolicy::settle_account(const PolicyInput& input, const ThreadView& view, Thread& thread, Effects& effects) {
  const double earned = thread.budget * std::min(input.sample.weight, 1.0);
  double& lost = effects.time_lost[view.cpu];
  Saving& saving = savings_[view.socket];
  lost = 0;
  if (!thread.team) {
    if (!view.governed || !view.in_force) {
      thread.account.rest(earned);
      return;
    }
    // The phase ended under a cap, and nothing is known about what came instead: assume the worst.
    const Frequency full_speed = input.domains[view.domain].baseline;
    const double worst = 1 - *view.in_force / full_speed;
    thread.account.book(earned, worst * input.sample.weight, thread.budget, 1);
    lost = worst * (1 - thread.signature.stalls);
    return;
  }

  Team& team = *thread.team;
  const Phase& phase = team.phase;
  const std::size_t rung = phase.mixed() ? phase.rung() : thread.rung;
  if (thread.trial_rate && team.trial_rate) thread.standing.observe(*thread.trial_rate - *team.trial_rate, rung > 0);
  if (team.trial_rate && phase.doubtful()) thread.rhythm.upset();
  const double extra = thread.standing.extra_lost();
  const bool in_step = phase.mixed() || rung == team.roll.rung;
  const double charge = in_step ? team.charge : phase.price(rung);
  const auto length = static_cast<double>(phase.trial_length());
  thread.account.book(earned, charge + (rung > 0 ? extra : 0), thread.budget, length);

  team.means.parallel = is_parallel(input.constraints[view.cpu]);
  team.means.budget = std::min(team.means.budget, thread.budget);
  team.means.allowance =
      std::min(team.means.allowance, std::max(thread.account.allowance(thread.budget, length) - extra, 0.0));
  team.means.credit = std::min(team.means.credit, thread.account.credit(thread.budget, length));

  if (team.roll.cap_ignored) return;
  const Phase::Effect effect = in_step ? team.effect : phase.effect(rung);
  if (rung > 0) lost = std::min(effect.lost + extra, phase.most_lost(rung));
  saving.unknown = saving.unknown || !effect.power_ratio;
  saving.ratio_sum += (1 - lost) / effect.power_ratio.value_or(1);
  saving.threads += 1;
}

void BudgetPolicy::estimate_platform(const Sample& sample) {
  if (settings_.platform_power || !(sample.node_power > watts(0) && sample.node_power < watts(1e6))) return;
  Power rest = *sample.node_power;
  for (const SocketState& socket : sockets_) {
    if (!socket.power) return;
    rest = rest - *socket.power;
  }
  // A node meter lags behind RAPL, so single differences mean little.
  const Power seen = std::max(rest, Power()) / static_cast<double>(sockets_.size());
  platform_per_socket_ += (seen - platform_per_socket_) / 32;
}

void BudgetPolicy::estimate_saving(Effects& effects) const {
  effects.known = true;
  for (std::size_t socket = 0; socket < savings_.size(); ++socket) {
    const Saving& saving = savings_[socket];
    effects.uncapped_energy_ratio[socket] = saving.threads > 0 ? saving.ratio_sum / saving.threads : 1;
    if (saving.unknown) effects.uncapped_energy_ratio[socket].reset();
  }
}

Choice BudgetPolicy::wish_of(const ThreadView& view, const Thread& thread) const {
  const bool stalls = thread.signature.stalls >= stall_gate;
  if (!thread.team) return {std::nullopt, stalls ? Reason::new_phase : Reason::compute_bound};
  const Phase& phase = thread.team->phase;
  if (phase.mixed() && !stalls) return {std::nullopt, Reason::compute_bound};
  return {ladders_[ladder_of_[view.domain]].cap(phase.rung()), phase.reason()};
}

}  // namespace ecos::budget
