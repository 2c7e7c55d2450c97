#pragma once

#include "ecos/broker/ranking/rank.hpp"
#include "ecos/broker/running/observed.hpp"

namespace ecos::broker {

/// From now until the job has finished. All are estimates.
struct Prospect {
  std::string site;
  std::string node_type;
  Seconds wait{};
  Seconds transfer{};
  /// Work that is done again, and saving and loading the state. It is a part of `run`.
  Seconds lost{};
  Seconds run{};
  std::optional<Energy> energy;
  double core_hours = 0;

  Seconds time() const { return wait + transfer + run; }
};

enum class Counsel : std::uint8_t { stay, move, unknown };
inline constexpr Names<Counsel, 3> counsel_names{{"stay", "move", "unknown"}};

struct Advice {
  Counsel counsel = Counsel::unknown;
  std::string reason;
  /// Inside its time limit.
  std::optional<bool> finishes;
  std::optional<Prospect> staying;
  /// The best first.
  std::vector<Prospect> moves;
  /// Node types on which it could run, but of which nothing tells how fast.
  Words unmeasured;
  /// Other jobs wait for it.
  bool awaited = false;
};

/// A job that has come so far is left alone.
inline constexpr double nearly_done = 0.9;

/// Fills in the counsel and its reason, and orders the moves.
void weigh_moves(Advice& advice, double progress, const criteria::Objective& objective);

/// A job that is `awaited` cannot leave its site.
Result<Advice> advise_on(const ObservedJob& job, Knowledge& knowledge, const ChoiceOptions& choice, bool awaited);

}  // namespace ecos::broker
