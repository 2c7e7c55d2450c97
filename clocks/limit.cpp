#include "ecos/clocks/limit.hpp"

#include <algorithm>

namespace ecos {

void Limit::observe(Frequency read, SteadyTime now) {
  if (explained(read, now)) {
    foreign_.reset();
  } else if (lifted_ && rounds_to(*lifted_, read)) {
    inherit(*lifted_);
  } else {
    meet_foreign(read, now);
  }
}

/// Whether ECOS's own writes, delayed or rounded, account for the reading.
bool Limit::explained(Frequency read, SteadyTime now) {
  const auto reads_as = [&](Cap cap) { return cap ? rounds_to(*cap, read) : read == baseline_.ceiling; };
  std::erase_if(superseded_, [&](const Superseded& old) { return old.until <= now; });
  if (confirmed_) return read == *confirmed_;
  const bool old = std::ranges::any_of(superseded_, [&](const Superseded& each) { return reads_as(each.cap); });
  if (!reads_as(cap_)) return old;
  // Writes take effect in order, so once the last one shows, the earlier ones are past.
  if (!old || now >= settles_at_) {
    confirmed_ = read;
    superseded_.clear();
    lifted_.reset();
    if (!cap_) stuck_ = false;
  }
  return true;
}

void Limit::meet_foreign(Frequency read, SteadyTime now) {
  const bool undid_our_cap = cap_ && read > *cap_ && !foreign_;
  superseded_.clear();
  lifted_.reset();
  stuck_ = false;
  // The kernel's limits only lower the reading. One above ECOS's cap means that its request was overwritten.
  if (cap_ && read > *cap_) cap_.reset();
  if (read < baseline_.ceiling) {
    foreign_ = read;
    if (!cap_) confirmed_ = baseline_.ceiling;
    return;
  }
  if (undid_our_cap) keep_off_until_ = after(now, rival_pause);
  foreign_.reset();
  confirmed_ = read;
  baseline_ = {std::max(baseline_.limit, read), std::max(baseline_.undo, read), read};
}

void Limit::wrote(Cap cap, SteadyTime now) {
  settles_at_ = after(now, readback_grace);
  std::erase_if(superseded_, [&](const Superseded& old) { return old.cap == cap_; });
  superseded_.push_back({cap_, settles_at_});
  lifted_ = cap ? std::nullopt : cap_;
  cap_ = cap;
  confirmed_.reset();
  if (cap) stuck_ = false;
}

void Limit::inherit(Frequency cap) {
  cap_ = cap;
  lifted_.reset();
  confirmed_.reset();
  stuck_ = true;
}

std::vector<Frequency> Limit::possible_caps(SteadyTime now) const {
  std::vector<Frequency> caps;
  const auto add = [&](Cap cap) {
    if (cap && std::ranges::find(caps, *cap) == caps.end()) caps.push_back(*cap);
  };
  add(cap_);
  add(lifted_);
  for (const Superseded& old : superseded_) {
    if (old.until > now) add(old.cap);
  }
  return caps;
}

}  // namespace ecos
