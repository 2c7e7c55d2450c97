#pragma once

#include <cstdint>
#include <vector>

#include "ecos/base/topology.hpp"
#include "ecos/clocks/baseline.hpp"

namespace ecos {

/// How long a write may take to show in the limit.
inline constexpr Seconds readback_grace{0.5};
/// How long ECOS keeps off a limit after another writer has undone its cap, so that the two do not fight.
inline constexpr Seconds rival_pause{5};

/// What ECOS knows about one limit: whose it is, judged from what was written and what is read back.
/// It does no I/O.
class Limit {
 public:
  explicit Limit(Baseline baseline) : baseline_(baseline), confirmed_(baseline.ceiling) {}

  void observe(Frequency read, SteadyTime now);
  void wrote(Cap cap, SteadyTime now);
  void lift_failed() { stuck_ = true; }
  /// Takes over a cap that an earlier run could not lift.
  void inherit(Frequency cap);

  /// A cap at or above the ceiling limits nothing, and is not written.
  Cap effective(Cap cap) const { return cap && *cap < baseline_.ceiling ? cap : std::nullopt; }
  /// ECOS's request, if it may still stand.
  Cap cap() const { return cap_; }
  const Baseline& baseline() const { return baseline_; }
  /// Another writer's limit, or the kernel's, is in force or was a moment ago.
  bool yielded(SteadyTime now) const { return foreign_ || now < keep_off_until_; }
  std::optional<Frequency> foreign_limit() const { return foreign_; }
  /// A cap that ECOS tried to lift and could not.
  bool stuck() const { return stuck_; }
  /// Every cap that may be in force or on its way in.
  std::vector<Frequency> possible_caps(SteadyTime now) const;

 private:
  /// A value that was overwritten, and may still be read until `until`.
  struct Superseded {
    Cap cap;
    SteadyTime until;
  };

  bool explained(Frequency read, SteadyTime now);
  void meet_foreign(Frequency read, SteadyTime now);

  Baseline baseline_;
  Cap cap_;
  /// The last cap before the last write that lifted one, until the lifting is seen.
  Cap lifted_;
  /// The exact reading for the present request, once it has settled.
  std::optional<Frequency> confirmed_;
  SteadyTime settles_at_;
  std::vector<Superseded> superseded_;
  std::optional<Frequency> foreign_;
  SteadyTime keep_off_until_;
  bool stuck_ = false;
};

}  // namespace ecos
