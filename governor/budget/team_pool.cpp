#include "ecos/governor/budget/team_pool.hpp"

#include <algorithm>

namespace ecos::budget {
namespace {

bool fits(const Team& team, const Applicant& applicant) {
  return team.id != 0 && team.job == applicant.job && team.ladder == applicant.ladder &&
         team.phase.mixed() == applicant.rhythm.restless() &&
         (team.phase.mixed() || applicant.signature.resembles(team.phase.signature(), applicant.rhythm.jitter()));
}

}  // namespace

TeamPool::TeamPool(std::size_t places) : teams_(places) { active_.reserve(places); }

void TeamPool::start_sample() {
  ++samples_;
  largest_ = nullptr;
  for (Team* team : active_) {
    team->size = std::exchange(team->roll, {}).members;
    if (team->size > (largest_ ? largest_->size : 0)) largest_ = team;
  }
  std::erase_if(active_, [](const Team* team) { return team->size == 0; });
  for (Team* team : active_) team->last_used = samples_;
}

Team* TeamPool::find(const Applicant& applicant) {
  // The largest keeps like threads together. Among empty ones, the latest is the likeliest.
  Team* best = nullptr;
  const auto consider = [&](Team& team) {
    if (!fits(team, applicant)) return;
    if (!best || std::pair(team.size, team.last_used) > std::pair(best->size, best->last_used)) best = &team;
  };
  for (Team* team : active_) consider(*team);
  if (!best) std::ranges::for_each(teams_, consider);
  return activate(best);
}

Team* TeamPool::make(const Applicant& applicant) {
  Team& spare = *std::ranges::min_element(teams_, {}, &Team::last_used);
  if (spare.last_used == samples_) return nullptr;
  spare = Team();
  spare.job = applicant.job;
  spare.ladder = applicant.ladder;
  spare.id = ++last_id_;
  return activate(&spare);
}

bool TeamPool::has_larger_double(const Team& own, const Applicant& applicant) const {
  return largest_ != nullptr && largest_ != &own && fits(*largest_, applicant) &&
         own.phase.signature().resembles(largest_->phase.signature(), applicant.rhythm.jitter());
}

Team* TeamPool::activate(Team* team) {
  if (team && std::exchange(team->last_used, samples_) != samples_) active_.push_back(team);
  return team;
}

}  // namespace ecos::budget
