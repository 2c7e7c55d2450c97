#include "ecos/governor/budget/phase.hpp"

#include <algorithm>

namespace ecos::budget {
namespace {

constexpr double residency_fading = 1 - 1.0 / 1024;

/// Power falls with the clock, and sometimes by a step, where the uncore slows down too.
constexpr CurvePrior power_prior{.slope = -0.3, .slope_spread = 0.2, .step_spread = 0.15, .rung_spread = 0.003};

/// In samples. It is the same everywhere, so that the nodes of a parallel job stay in step.
constexpr std::int64_t mixed_trial_length = 64;
constexpr std::int64_t calibration_trials = 3;

/// Until this many trials a phase plans anew after each, and probes often.
constexpr std::int64_t youth = 24;
/// After that, one trial in each frame is a reference at full speed.
constexpr std::int64_t frame = 32;
/// A reference is repeated if the caps were still in force for more of it than this.
constexpr double most_reference_blend = 0.2;
/// The time, in trials, that probes may lose before they have found a saving.
constexpr double full_purse = 0.5;
constexpr double first_mixed_purse = 0.15;
/// What each trial adds to that, and the share of the budget that it adds once there is a saving.
constexpr double steady_curiosity = 2e-4;
constexpr double mixed_curiosity = 1.5e-3;
constexpr double probing_share = 0.2;
/// A steady phase whose trials scatter more than this is a blend of several.
constexpr double most_steady_noise = 0.03;

constexpr double first_noise = 0.01;
constexpr double most_power_rise = 0.06;

/// Stalls do not shorten with the clock, and where the neighbours saturate the memory they even absorb a longer core
/// time.
CurvePrior rate_prior(double own_stalls, double neighbourhood_stalls) {
  const double sensitivity = (1 - own_stalls) * (1 - neighbourhood_stalls);
  return {.slope = -sensitivity,
          .bend = -0.15 * (1 - sensitivity),
          .slope_spread = 0.3,
          .bend_spread = 0.5,
          .rung_spread = 0.004};
}

/// Spreads successive numbers evenly over [0, 1).
double golden(std::int64_t number) {
  return static_cast<double>(static_cast<std::uint64_t>(number) * 0x9E3779B97F4A7C15U) * 0x1p-64;
}

std::int64_t modulo(std::int64_t number, std::int64_t period) { return (number % period + period) % period; }

}  // namespace

void Phase::start_steady(const Ladder& ladder, Frequency full_speed, const Signature& signature,
                         double neighbourhood_stalls) {
  *this = {};
  rungs_ = ladder.size();
  for (std::size_t rung = 0; rung < rungs_; ++rung) {
    // Under turbo, the first caps can lie above the clock that the cores really reach.
    clocks_[rung] = std::min(ladder.cap(rung).value_or(full_speed), full_speed);
    depth_[rung] = std::log(full_speed / clocks_[rung]);
  }
  signature_ = signature;
  rate_.start(depth_, rungs_, rate_prior(signature.stalls, neighbourhood_stalls), first_noise);
  rate_.guess_level(signature.rate);
  power_.start(depth_, rungs_, power_prior, first_noise);
  purse_ = full_purse;
}

void Phase::start_mixed(const Ladder& ladder, Frequency full_speed) {
  start_steady(ladder, full_speed, {.stalls = 0.4}, 0.4);
  trial_length_ = mixed_trial_length;
  purse_ = first_mixed_purse;
}

bool Phase::explains(const Signature& signature, std::size_t rung, double jitter) const {
  if (rung == 0) return signature.resembles({rate_.level(), signature_.misses, signature_.stalls}, jitter);
  // At a new rung, anything between no loss and the whole of the clock's is possible.
  const double rate_error = signature.rate - rate_.level() - (tried_[rung] ? rate_.effect(rung) : -depth_[rung] / 2);
  const double slack = 0.06 + 4 * jitter + (tried_[rung] ? 3 * rate_.spread(rung) + lost(rung) / 2 : depth_[rung] / 2);
  return std::abs(rate_error) < slack && std::abs(signature.misses - signature_.misses) < 0.5 + 5 * jitter &&
         (!tried_[rung] || signature.stalls > stalls_at_[rung] - 0.12 - 4 * jitter);
}

double Phase::learn(const Trial& trial) {
  const std::size_t rung = trial.position.rung;
  // At full speed outside the common references, a thread may be waiting for a capped node, and look slower than it is.
  const bool telling = rung > 0 || scheduled_reference_ || needs_reference_ || trials_ < youth || mixed();
  surprised_ = telling && rate_.observe(trial.position, trial.signature.rate);
  const bool false_power = power_rises(trial);
  const bool power_surprise = trial.power && !false_power && power_.observe(trial.power_position, *trial.power);
  needs_reference_ = rung > 0 ? needs_reference_ || surprised_ || false_power || (power_surprise && mixed())
                              : trial.position.blend > most_reference_blend;
  metered_ = metered_ || trial.power.has_value();
  ++trials_;
  if (mixed() && trials_ <= calibration_trials) calibrate(trial.signature.rate);

  if (rung == 0) {
    signature_.rate = rate_.level();
    signature_.misses += (trial.signature.misses - signature_.misses) / 8;
    signature_.stalls += (trial.signature.stalls - signature_.stalls) / 8;
  }
  if (trial.position.blend < 0.5) {
    stalls_at_[rung] =
        tried_[rung] ? std::min(trial.signature.stalls, stalls_at_[rung] + 0.02) : trial.signature.stalls;
    tried_[rung] = true;
    visits_[rung] = std::min(visits_[rung] + 1, 128.0);
    misses_at_[rung] += (trial.signature.misses - misses_at_[rung]) / visits_[rung];
  }
  if (reason_ == Reason::probing) purse_ -= lost(rung);

  residency_[rung] += 1 - trial.position.blend;
  residency_[trial.position.other] += trial.position.blend;
  double total = 0;
  for (std::size_t each = 1; each < rungs_; ++each) {
    if (residency_[each] > 0) total += residency_[each] * price(each);
    residency_[each] *= residency_fading;
  }
  return total - std::exchange(booked_, total * residency_fading);
}

/// Whether the first probe of a rung drew clearly more than a faster one does. Then this reading is false, or the last
/// one at full speed was. Believing it would hide the saving of all slower rungs, and they would not be probed again.
bool Phase::power_rises(const Trial& trial) const {
  const Position& at = trial.power_position;
  if (!trial.power || mixed() || at.rung == 0 || at.rung != trial.position.rung || tried_[at.rung]) return false;
  const auto most = [&](std::size_t rung) { return std::max(power_.effect(rung), power_prior.slope * depth_[rung]); };
  return *trial.power > power_.level() + std::lerp(most(at.rung - 1), most(at.other), at.blend) + most_power_rise;
}

/// A mixed phase starts with a few trials at full speed, whose scatter tells how far a trial can be trusted.
void Phase::calibrate(double rate) {
  first_rates_low_ = trials_ == 1 ? rate : std::min(first_rates_low_, rate);
  first_rates_high_ = trials_ == 1 ? rate : std::max(first_rates_high_, rate);
  if (trials_ < calibration_trials) return;
  const double noise = std::max(first_rates_high_ - first_rates_low_, 0.005);
  rate_.start(depth_, rungs_, rate_prior(signature_.stalls, signature_.stalls), noise);
  for (const double seen : {first_rates_low_, first_rates_high_}) rate_.observe({}, seen);
}

void Phase::count_exits(double share) {
  if (reason_ == Reason::probing) purse_ -= share * most_lost(rung_);
  exit_rate_ += (share - exit_rate_) / std::clamp<double>(static_cast<double>(trials_), 32, 256);
}

void Phase::loosen_rate_level(double share_of_new_threads) {
  rate_.loosen_level(2 * rate_.noise() * std::sqrt(share_of_new_threads));
}

Position Phase::position_at(double depth) const {
  std::size_t rung = 0;
  while (rung + 1 < rungs_ && depth_[rung] < depth - 1e-9) ++rung;
  if (rung == 0 || depth_[rung] <= depth) return {rung, rung, 0};
  return {rung, rung - 1, (depth_[rung] - depth) / (depth_[rung] - depth_[rung - 1])};
}

bool Phase::doubtful() const { return surprised_ || (!mixed() && rate_.noise() > most_steady_noise); }

double Phase::lost(std::size_t rung) const { return std::clamp(-std::expm1(rate_.effect(rung)), 0.0, most_lost(rung)); }

/// Instructions per unit of work can change with the clock, as when threads poll. Misses per instruction then move
/// too, but they also move on their own by more than the budget, so they may shift the price by just 0.2 points.
double Phase::second_opinion(std::size_t rung) const {
  if (mixed() || visits_[rung] < 4) return 0;
  return std::clamp((misses_at_[0] - misses_at_[rung]) / 4, -0.002, 0.002);
}

double Phase::price(std::size_t rung) const {
  // In standard deviations. Much scatter is rarely plain noise, so its spread is trusted less.
  const double margin = std::clamp(rate_.noise() / 0.014, 0.4, 1.5);
  return std::clamp(-std::expm1(rate_.effect(rung) - margin * rate_.spread(rung) - second_opinion(rung)), 0.0,
                    most_lost(rung));
}

Phase::Effect Phase::effect(std::size_t rung) const {
  return {lost(rung), metered_ ? std::optional(std::exp(power_.effect(rung))) : std::nullopt};
}

void Phase::replan(const Means& means) {
  PerRung<Offer> all{};
  const double socket_share = 1 / (1 + means.platform_ratio);
  for (std::size_t rung = 1; rung < rungs_; ++rung) {
    // Without a meter the prior stands in for the power, and no probe could lessen its doubt.
    all[rung] = {.tried = tried_[rung],
                 .lost = lost(rung),
                 .lost_spread = rate_.spread(rung),
                 .price = price(rung) + exit_rate_ * most_lost(rung),
                 .power = 1 + socket_share * std::expm1(power_.effect(rung)),
                 .power_spread = metered_ ? socket_share * power_.spread(rung) : 0};
    // A cap above the real clock changes nothing, so it needs no probe.
    if (depth_[rung] == 0) all[rung] = {.tried = true};
  }
  const std::span offers(all.data(), rungs_);
  // The references at full speed lose nothing, which leaves more for the other trials.
  const double allowance = means.allowance / (1 - 1 / static_cast<double>(reference_period()));
  plan_ = best_plan(offers, allowance, means.parallel);
  const double usual_probe = 2 * means.budget + 0.02;
  probe_ = best_probe(offers, plan_, allowance, means.parallel ? usual_probe : std::min(4 * means.budget + 0.05, 0.25),
                      usual_probe);
  planned_allowance_ = means.allowance;
  worth_more_budget_ = plan_.caps() || best_plan(offers, 1, false).caps();
}

std::int64_t Phase::reference_period() const {
  if (mixed() && trials_ < 16) return 4;
  if (mixed()) return trials_ < 128 ? 8 : 16;
  return trials_ < youth ? 8 : frame;
}

/// What a probe must be able to pay. A long trial cannot be called off, so at a new rung it has to cover the worst
/// case, less what would come to 0.4 points of the time that the phase has run.
double Phase::stake(std::size_t rung) const {
  if (!mixed() || tried_[rung]) return price(rung);
  const double worst = most_lost(rung);
  return std::clamp(price(rung) + 2 * rate_.spread(rung), worst - 0.004 * static_cast<double>(trials_), worst);
}

bool Phase::probe_is_due(std::int64_t slot, const Means& means) const {
  if (!probe_ || stake(*probe_) > means.credit || purse_ <= 0) return false;
  if (!tried_[*probe_]) return true;
  const std::int64_t period = trials_ < youth && !mixed() ? 2 : reference_period();
  return slot % period == period - 1;
}

void Phase::choose(std::int64_t trial, const Means& means) {
  // Each frame is turned by a number that all nodes know, so that no program's rhythm can lock on to it.
  const std::int64_t frame_number = (trial - modulo(trial, frame)) / frame;
  const std::int64_t slot = modulo(trial + (mixed() ? 0 : static_cast<std::int64_t>(golden(frame_number) * 8)), frame);
  const bool reference = slot % reference_period() == 0;
  // Planning anew after every trial would change caps more often than it helps.
  if (trials_ < youth || mixed() || scheduled_reference_ || reason_ == Reason::probing ||
      std::abs(means.allowance - planned_allowance_) > 0.25 * means.budget) {
    replan(means);
  }
  scheduled_reference_ = reference;
  const double success = std::min((1 - plan_.energy) / 0.01, 1.0);
  purse_ = std::min(purse_ + (mixed() ? mixed_curiosity : steady_curiosity) + probing_share * means.budget * success,
                    full_purse);

  // A steady phase keeps each rung for a stretch of the frame, which takes the fewest changes of cap.
  const double turn = mixed() ? golden(trial) : (static_cast<double>(slot) - golden(frame_number * 7)) / (frame - 1);
  rung_ = turn < 1 - plan_.slow_share ? plan_.fast : plan_.slow;
  if (price(rung_) > means.credit) rung_ = price(plan_.fast) > means.credit ? 0 : plan_.fast;
  reason_ = worth_more_budget_ ? Reason::budget_spent : Reason::no_saving;
  if (rung_ > 0) reason_ = Reason::within_budget;
  if (trials_ < (mixed() ? calibration_trials : 2)) {
    rung_ = 0;
    reason_ = Reason::new_phase;
  } else if (reference || needs_reference_) {
    if (rung_ > 0) reason_ = Reason::reference;
    rung_ = 0;
  } else if (probe_is_due(slot, means)) {
    rung_ = *probe_;
    reason_ = Reason::probing;
  }
}

}  // namespace ecos::budget
