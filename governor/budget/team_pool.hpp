#pragma once

#include <span>
#include <vector>

#include "ecos/governor/budget/rhythm.hpp"
#include "ecos/governor/budget/team.hpp"

namespace ecos::budget {

/// What a thread at full speed shows when it looks for a phase.
struct Applicant {
  std::uint64_t job = 0;
  std::size_t ladder = 0;
  const Signature& signature;
  const Rhythm& rhythm;
};

/// A fixed number of places for phases. Empty ones are remembered until their place is needed.
class TeamPool {
 public:
  explicit TeamPool(std::size_t places);

  /// Clears the rolls, and lets the teams that had no member rest.
  void start_sample();
  /// The teams that have or had a member in this sample.
  std::span<Team* const> active() const { return active_; }

  /// A known phase that fits, or null.
  Team* find(const Applicant& applicant);
  /// A place for a new phase, which the caller starts; null if all are in use.
  Team* make(const Applicant& applicant);
  /// Noise can split like threads into several phases, each of which would measure worse than all together.
  bool has_larger_double(const Team& own, const Applicant& applicant) const;

 private:
  Team* activate(Team* team);

  std::vector<Team> teams_;
  std::vector<Team*> active_;
  const Team* largest_ = nullptr;
  std::uint64_t last_id_ = 0;
  std::int64_t samples_ = 0;
};

}  // namespace ecos::budget
