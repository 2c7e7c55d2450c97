#include "ecos/governor/survey/survey.hpp"

#include <algorithm>

namespace ecos::budget {
namespace {

std::int64_t survey_period(const Schedule& schedule, std::int64_t age, bool in_step) {
  const std::int64_t alone = schedule.steady() ? tuning::survey_period : tuning::unsteady_survey_period;
  return (in_step ? tuning::frame : alone) * (age < tuning::survey_maturity ? 1 : tuning::mature_survey_factor);
}

const Estimate& tried_in(const Trial& trial, std::span<const Part> parts) {
  return (*parts[trial.part].estimates)[trial.setting.steps[trial.part]];
}

/// Control measures a setting by running it. The part that loses most sets the pace, so it is the one on trial.
std::optional<Trial> trial_of_setting(const Setting& setting, std::span<const Part> parts, const Limits& limits) {
  std::optional<Trial> best;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const Trial trial{part, setting};
    if (setting.steps[part] > 0 && (!best || tried_in(trial, parts).loss > tried_in(*best, parts).loss)) best = trial;
  }
  return setting.loss <= limits.trial_loss ? best : std::nullopt;
}

void forecast(const JobPhases& phases, std::size_t budget, const Plan& plan, double capped_share) {
  const double loss = std::lerp(plan.fast.loss, plan.slow.loss, plan.slow_share) * capped_share;
  const double power = std::lerp(plan.fast.power, plan.slow.power, plan.slow_share);
  for (Phase* phase : phases.all()) {
    const double socket_power = 1 + (power - 1) * capped_share / phase->circumstances.socket_share;
    phase->forecast.saving[budget] = 1 - socket_power / (1 - loss);
    phase->forecast.loss[budget] = loss;
  }
}

}  // namespace

bool is_survey_slot(const Slot& slot, const Schedule& schedule, std::int64_t age, bool in_step) {
  return (slot.number + 1) % survey_period(schedule, age, in_step) == 0;
}

std::optional<Trial> survey(const JobPhases& phases, std::span<const Part> parts, const Schedule& schedule,
                            bool in_step) {
  const std::int64_t age = phases.age().value_or(0);
  const double capped_share = schedule.capped_share(age);
  // For each budget, the step that its plan rests on and the one that might beat it.
  std::array<std::optional<Trial>, 2 * survey_budgets.size()> candidates;
  std::optional<Trial> untried;
  for (std::size_t i = 0; i < survey_budgets.size(); ++i) {
    const double budget = survey_budgets[i] / (1 + survey_budgets[i]);
    const Limits limits{.allowance = budget / capped_share,
                        .trial_loss = std::min(tuning::trial_risk_budgets * budget + tuning::trial_risk,
                                               in_step ? tuning::survey_loss_in_step : 1),
                        .in_step = in_step};
    const Plan plan = best_plan(parts, limits);
    forecast(phases, i, plan, capped_share);
    const std::optional<Trial> rival = best_trial(parts, plan, limits);
    if (rival && !tried_in(*rival, parts).tried) untried = rival;
    candidates.at(i) = trial_of_setting(plan.slow, parts, limits);
    candidates.at(i + survey_budgets.size()) = rival;
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Phase& phase = *phases.all()[i];
    const bool tried_all = parts[i].may_try && !untried && phase.response.metered();
    phase.forecast.complete = phase.forecast.complete || !phase.open || tried_all;
  }
  if (untried) return untried;

  const auto turn = static_cast<std::size_t>(std::max<std::int64_t>(schedule.next(age).number, 0) /
                                             survey_period(schedule, age, in_step));
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (const auto& candidate = candidates.at((turn + i) % candidates.size())) return candidate;
  }
  return std::nullopt;
}

bool survey_affords(const JobPhases& phases, const Trial& trial, const Account& account) {
  double most = 0;
  for (std::size_t i = 0; i < phases.all().size(); ++i)
    most = std::max(most, phases.all()[i]->response.clock.most_lost(trial.setting.steps[i]));
  return account.balance() >= std::min(most, tuning::survey_reserve) * account.window();
}

}  // namespace ecos::budget
