#include "ecos/governor/phases/job_phases.hpp"

#include <algorithm>

namespace ecos::budget {
namespace {

/// The member's rate over its phase's, less 1.
double lead_of(const Member& member) {
  const Phase& phase = *member.phase;
  return work_in(member.counts, phase.signature.measure) / (phase.window.rate * member.counts.busy.count()) - 1;
}

}  // namespace

void JobPhases::set_members(std::span<Member> members) {
  if (members.size() != members_.size()) ++version_;
  members_ = members;
}

std::optional<std::int64_t> JobPhases::age() const {
  const Phase* largest = nullptr;
  for (const Phase* phase : all()) {
    if (phase->open && (!largest || phase->window.members > largest->window.members)) largest = phase;
  }
  return largest ? std::optional(largest->age) : std::nullopt;
}

bool JobPhases::entangled() const {
  const auto unlike_neighbours = [](const Member& a, const Member& b) {
    return a.view->domain == b.view->domain && a.phase && b.phase && a.phase != b.phase;
  };
  return std::ranges::adjacent_find(members_, unlike_neighbours) != members_.end();
}

bool JobPhases::end_window(UncoreLag& lag) {
  sum_up();
  bool arrived = true;
  std::size_t slowest = 0;
  for (Phase* phase : all()) {
    if (!phase->key.steady) continue;
    Position& position = phase->window.position;
    const Frequency full_speed = phase->signature.clock;
    const Frequency expected =
        std::min(phase->key.ladder->cap(phase->core_step(position.step)).value_or(full_speed), full_speed);
    position = phase->transition.locate(position.step, expected, phase->window.counts.clock());
    arrived = arrived && position.arrived();
    slowest = std::max(slowest, position.step);
  }
  arrived = lag.arrived(slowest, arrived) && arrived;
  if (arrived) compare_members();
  return arrived;
}

void JobPhases::sum_up() {
  for (Phase* phase : all()) phase->window = {};
  unplaced_ = 0;
  for (Member& member : members_) {
    if (!member.counts.valid) member.phase = nullptr;
    if (member.counts.valid && !member.phase) unplaced_ += 1;
    if (!member.phase) continue;
    Phase::Window& window = member.phase->window;
    window.members += 1;
    window.sockets[member.view->socket % window.sockets.size()] = true;
    if (member.step > window.position.step) {
      window.position.step = member.step;
      window.counts = {};
    }
    if (member.step == window.position.step) window.counts += member.counts;
  }
  const auto is_empty = [](const Phase* phase) { return phase->window.members == 0; };
  const std::size_t ended = std::ranges::remove_if(std::span(phases_).first(size_), is_empty).size();
  size_ -= ended;
  version_ += ended;
  for (Phase* phase : all()) phase->window.rate = rate_of(phase->window.counts, phase->signature.measure);
}

void JobPhases::compare_members() {
  for (Member& member : members_) {
    Phase* phase = member.phase;
    if (!phase || member.step != phase->window.position.step) continue;
    const double lead = lead_of(member);
    if (std::abs(lead) < tuning::lead_tolerance) {
      member.deviation.observe(phase->response.clock.most_lost(member.step), lead);
    } else {
      phase->window.together = false;
    }
  }
}

bool JobPhases::regroup(PhaseKey key, PhasePool& pool) {
  // The same code can run at another rate, so a thread's rate is compared only with the others' in the same window.
  // In an unsteady job so is the rest of its signature: windows differ by chance, and to sort them by that would bias
  // what is learnt.
  for (Phase* phase : all()) {
    if (phase->window.rate <= 0) continue;
    phase->signature.rate = phase->window.rate;
    if (!key.steady) phase->signature = Signature::of(phase->window.counts, phase->signature.measure);
  }
  bool left = false;
  bool moved = false;
  double settling = 0;
  for (Member& member : members_) {
    if (!member.counts.valid || member.step > 0) continue;
    const Phase* own = member.phase;
    // Without a phase, nothing tells whether its clock is back at full speed.
    if (!own && member.was_capped) {
      settling += 1;
      continue;
    }
    const Signature signature = Signature::of(member.counts, measure_of(member.counts));
    const bool stays = own != nullptr && signature.resembles(own->signature);
    // Noise can split like threads into two phases, each of which would measure worse than both together.
    if (stays && (own == phases_[0] || !own->signature.resembles(phases_[0]->signature))) continue;
    key.ladder = member.ladder;
    member.phase = find(key, signature, pool);
    left = left || (own != nullptr && !stays);
    moved = moved || member.phase != own;
  }
  if (moved) {
    sum_up();
    if (size_ > tuning::most_phases_at_once) keep_largest();
    for (Member& member : members_) {
      if (member.phase && member.step == 0) member.deviation.rebase(lead_of(member));
    }
  }
  unplaceable_ = unplaced_ - settling;
  return left;
}

Phase* JobPhases::find(const PhaseKey& key, const Signature& signature, PhasePool& pool) {
  for (Phase* phase : all()) {
    if (phase->key == key && signature.resembles(phase->signature)) return phase;
  }
  Phase* phase = size_ < phases_.size() ? pool.recall_or_make(key, signature) : nullptr;
  if (!phase) return nullptr;
  phase->signature.rate = signature.rate;
  phase->transition = Transition(signature.clock);
  phase->metering = {};
  phase->step = 0;
  ++version_;
  return phases_.at(size_++) = phase;
}

void JobPhases::keep_largest() {
  const std::span phases = std::span(phases_).first(size_);
  std::ranges::sort(phases, std::greater(), [](const Phase* phase) { return phase->window.members; });
  for (Member& member : members_) {
    if (std::ranges::count(phases.subspan(tuning::most_phases_at_once), member.phase) > 0) member.phase = nullptr;
  }
  sum_up();
}

void JobPhases::start_window() {
  for (Phase* phase : all()) phase->metering = {};
  for (Member& member : members_) {
    member.counts = {};
    member.step = 0;
  }
}

void JobPhases::clear() {
  for (Member& member : members_) member.phase = nullptr;
  size_ = 0;
  ++version_;
}

}  // namespace ecos::budget
