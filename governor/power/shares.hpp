#pragma once

#include <vector>

#include "ecos/governor/policy.hpp"

namespace ecos {

/// Shares a cut in clock out between the domains, first to those whose work loses least by it.
///
/// A cut's depth is the logarithm of full speed over the clock, averaged over the running threads. Power falls about in
/// proportion to it.
class CutShares {
 public:
  explicit CutShares(std::span<const ClockDomain> domains);

  /// Learns what each domain's work is like. `in_force` is by domain; unless `limited`, its caps are the policy's.
  void observe(const PolicyInput& input, std::span<const CapInForce> in_force, bool limited);
  /// Whether the counters work, and whether they show every core at its cap.
  bool counted() const { return counted_; }
  bool arrived() const { return arrived_; }

  /// The depth that the last sample ran at.
  double depth_in_force() const { return depth_in_force_; }
  /// The depth with the lower of each domain's two caps.
  double depth_of(std::span<const Cap> some, std::span<const Cap> others) const;
  /// Sets the `caps` that come closest to `depth` together with `others`. Returns whether all are at their floors.
  bool share_out(double depth, std::span<const ClockDomain> domains, std::span<const Cap> others, std::span<Cap> caps);

 private:
  struct Domain {
    Frequency full_speed;
    /// The share of time that its work is thought to follow this clock.
    double sensitivity = 1;
    double samples = 0;
    /// The cut (log) that the policy found this work to bear.
    double borne = 0;
    /// Its part in the depth.
    double weight = 0;
    /// The pressure at which its clock begins to fall.
    double threshold = 0;
    bool writable = false;
    /// The cap of the last sample, and the highest clock that it measured.
    Cap cap;
    Frequency clock;
    /// Sums over the last sample's threads.
    double threads = 0;
    double running = 0;
    double most_following = 0;
    bool held = false;
  };

  void sum_threads(const PolicyInput& input);
  static void learn_work(Domain& domain, bool limited);
  static double depth_at(const Domain& domain, Cap cap);
  void press(double pressure, std::span<const ClockDomain> domains, std::span<Cap> caps) const;

  std::vector<Domain> domains_;
  double depth_in_force_ = 0;
  bool counted_ = false;
  bool arrived_ = true;
};

}  // namespace ecos
