#include "ecos/governor/power/shares.hpp"

#include <algorithm>

#include "ecos/governor/tuning.hpp"

namespace ecos {
namespace {

/// No clock has a range this wide (log), so at minus this pressure no domain is capped, and at twice it all are at
/// their floors.
constexpr double widest_range = 4;
constexpr int bisections = 24;
/// Like domains differ in their thresholds by up to this, so that they step down one by one and in a fixed order.
constexpr double stagger = 0.02;

}  // namespace

CutShares::CutShares(std::span<const ClockDomain> domains) {
  for (const ClockDomain& domain : domains) domains_.push_back({.full_speed = domain.baseline});
}

void CutShares::sum_threads(const PolicyInput& input) {
  for (Domain& domain : domains_) {
    domain.threads = domain.running = domain.most_following = 0;
    domain.clock = {};
    domain.held = false;
  }
  counted_ = std::ranges::any_of(input.threads, &ThreadView::running);
  for (const ThreadView& thread : input.threads) {
    const ThreadSample& counts = input.sample.threads[thread.cpu];
    const Constraint& constraint = input.constraints[thread.cpu];
    const auto add = [&](Domain& domain, double following) {
      domain.threads += 1;
      if (!thread.running) return;
      domain.running += 1;
      domain.most_following = std::max(domain.most_following, following);
    };
    add(domains_[thread.domain], 1 - counts.stall_ratio());
    if (thread.running) domains_[thread.domain].clock = std::max(domains_[thread.domain].clock, counts.clock());
    if (!thread.uncore_domain) continue;
    Domain& uncore = domains_[*thread.uncore_domain];
    add(uncore, counts.stall_ratio());
    uncore.held = uncore.held || constraint.gpus || (constraint.hold && constraint.job != 0);
  }
}

void CutShares::observe(const PolicyInput& input, std::span<const CapInForce> in_force, bool limited) {
  sum_threads(input);
  double threads = 0;
  arrived_ = true;
  for (std::size_t i = 0; i < domains_.size(); ++i) {
    Domain& domain = domains_[i];
    const bool core = input.domains[i].knob == Knob::core;
    const Cap before = std::exchange(domain.cap, in_force[i].cap);
    domain.writable = in_force[i].writable;
    if (core && domain.running > 0) {
      // Under turbo, the first caps lie above the clock that the cores really reach.
      if (!domain.cap && (!before || domain.clock > domain.full_speed)) domain.full_speed = domain.clock;
      const Frequency expected = std::min(domain.cap.value_or(domain.full_speed), domain.full_speed);
      if (domain.cap && domain.clock > expected * (1 + tuning::clock_resolution)) arrived_ = false;
    }
    learn_work(domain, limited);
    // Stalls overstate what work loses that is bound by bandwidth. The policy has measured it, so its cut comes first.
    domain.threshold = tuning::limit_precedence * std::log(1 + domain.sensitivity / tuning::least_sensitivity) -
                       domain.borne + stagger * static_cast<double>(i) / static_cast<double>(domains_.size());
    // What the uncore costs such work cannot be seen, so it goes down only once the cores can give no more.
    if (!core && (domain.held || !counted_)) domain.threshold += widest_range / 2;
    const double busy = counted_ ? domain.running : domain.threads;
    domain.weight = core ? busy : busy * tuning::uncore_power_weight;
    if (core) threads += busy;
  }
  depth_in_force_ = 0;
  for (Domain& domain : domains_) {
    domain.weight /= std::max(threads, 1.0);
    depth_in_force_ += depth_at(domain, domain.cap);
  }
}

void CutShares::learn_work(Domain& domain, bool limited) {
  const bool changed = domain.most_following - domain.sensitivity > tuning::sensitivity_jump;
  domain.samples = domain.running > 0 ? std::min(domain.samples + 1, tuning::sensitivity_memory) : 0;
  if (domain.samples == 0) {
    // Work that starts, or is not counted, is taken to follow the clock.
    domain.borne = 0;
    domain.sensitivity = 1;
    return;
  }
  domain.sensitivity += (domain.most_following - domain.sensitivity) / domain.samples;
  const double cut = std::log(domain.full_speed / std::min(domain.cap.value_or(domain.full_speed), domain.full_speed));
  if (!limited) domain.borne += (cut - domain.borne) / domain.samples;
  if (limited && changed) domain.borne = 0;
}

double CutShares::depth_at(const Domain& domain, Cap cap) {
  return cap && *cap < domain.full_speed ? domain.weight * std::log(domain.full_speed / *cap) : 0;
}

double CutShares::depth_of(std::span<const Cap> some, std::span<const Cap> others) const {
  double depth = 0;
  for (std::size_t i = 0; i < domains_.size(); ++i) {
    const Cap lower = some[i] && (!others[i] || some[i] < others[i]) ? some[i] : others[i];
    depth += depth_at(domains_[i], domains_[i].writable ? lower : domains_[i].cap);
  }
  return depth;
}

void CutShares::press(double pressure, std::span<const ClockDomain> domains, std::span<Cap> caps) const {
  for (std::size_t i = 0; i < domains_.size(); ++i) {
    const Domain& domain = domains_[i];
    const Frequency wanted = domain.full_speed * std::exp(domain.threshold - pressure);
    // The slowest step that is still as fast as wanted.
    const std::vector<Frequency>& steps = domains[i].steps;
    const auto slower = std::ranges::upper_bound(steps, wanted, std::greater());
    const bool capped = domain.writable && slower != steps.begin() && *std::prev(slower) < domain.full_speed;
    caps[i] = capped ? Cap(*std::prev(slower)) : std::nullopt;
  }
}

bool CutShares::share_out(double depth, std::span<const ClockDomain> domains, std::span<const Cap> others,
                          std::span<Cap> caps) {
  const auto depth_under = [&](double pressure) {
    press(pressure, domains, caps);
    return depth_of(caps, others);
  };
  double low = -widest_range;
  double high = 2 * widest_range;
  if (depth_under(high) <= depth) return true;
  for (int i = 0; i < bisections; ++i) {
    const double middle = (low + high) / 2;
    (depth_under(middle) < depth ? low : high) = middle;
  }
  const double shortfall = depth - depth_under(low);
  if (depth_under(high) - depth > shortfall) press(low, domains, caps);
  return false;
}

}  // namespace ecos
