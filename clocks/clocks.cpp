#include "ecos/clocks/clocks.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"
#include "ecos/clocks/core_clock.hpp"
#include "ecos/clocks/uncore.hpp"

namespace ecos {
namespace {

/// A limit is read before every write. Beyond that, this many are read each tick, in turn.
constexpr std::size_t routine_looks = 32;
constexpr Seconds retry_delay{1};
constexpr int samples_to_call_ineffective = 8;
constexpr int samples_between_attempts = 600;

bool raises(Cap from, Cap to) { return from && (!to || *to > *from); }

}  // namespace

Clocks::Clocks(Journal journal, std::vector<JournalEntry> recovered, const Topology& topology,
               const ClockSettings& settings)
    : journal_(std::move(journal)), left_(std::move(recovered)) {
  reconfigure(topology, settings);
}

void Clocks::reconfigure(const Topology& topology, const ClockSettings& settings) {
  release();
  discover(topology, settings);
  journal_error_.clear();
  if (const Result<> closed = journal_.close(entries(steady_now())); !closed) journal_error_ = closed.error().message;
  update_in_force(steady_now());
}

void Clocks::discover(const Topology& topology, const ClockSettings& settings) {
  drivers_.clear();
  drivers_.push_back(std::make_unique<CoreClockDriver>(settings.floor));
  if (settings.uncore) drivers_.push_back(std::make_unique<UncoreDriver>());
  control_ = settings.control;
  const bool probing = control_ && !std::exchange(probed_, true);
  const auto old = std::exchange(tracked_, {});
  layout_ = {};
  for (const auto& driver : drivers_) add_knob(*driver, topology, old, probing);
  in_force_.assign(layout_.domains.size(), {});
  effects_.assign(layout_.domains.size(), {});
  range_moved_ = false;
  spare_written_ = false;
  next_look_ = 0;
}

void Clocks::add_knob(KnobDriver& driver, const Topology& topology, std::span<const Tracked> old, bool probing) {
  const std::vector<FoundLimit> limits = driver.find(topology);
  const std::vector<Baseline> probed = probing ? probe_baselines(limits, journal_, left_) : std::vector<Baseline>();
  const std::size_t first = tracked_.size();
  std::vector<Frequency> baselines;
  for (std::size_t i = 0; i < limits.size(); ++i) {
    const FoundLimit& found = limits[i];
    const auto known = std::ranges::find(old, found.id, [](const Tracked& each) { return each.found.id; });
    const auto entry = std::ranges::find(left_, found.id, &JournalEntry::id);
    Limit limit(probing ? probed[i] : assume_baseline(found));
    if (entry != left_.end() && !entry->caps.empty()) {
      const Frequency baseline = can_hide_request(found.id.knob) ? std::min(entry->undo, found.top) : entry->undo;
      limit = Limit({baseline, entry->undo, baseline});
      const auto seen = std::ranges::find_if(entry->caps, [&](Frequency cap) { return rounds_to(cap, found.limit); });
      limit.inherit(seen == entry->caps.end() ? entry->caps.front() : *seen);
      left_.erase(entry);
    } else if (!probing && known != old.end() && !found.driver.empty() && known->found.driver == found.driver) {
      limit = Limit(known->limit.baseline());
    }
    limit.observe(found.limit, steady_now());
    baselines.push_back(limit.baseline().limit);
    tracked_.push_back({found, limit, Attribute(found.path), &driver, i});
  }

  DomainLayout own = driver.lay_out(topology, baselines);
  for (std::size_t domain = 0; domain < own.domains.size(); ++domain) {
    for (std::size_t& index : own.limits[domain]) index += first;
    layout_.domains.push_back(std::move(own.domains[domain]));
    layout_.limits.push_back(std::move(own.limits[domain]));
  }
}

bool Clocks::outdated() {
  return range_moved_ ||
         std::ranges::any_of(drivers_, [this](const auto& driver) { return driver->outdated(expected_); });
}

void Clocks::expect_writer(CpuSet cpus) {
  expected_ = std::move(cpus);
  update_in_force(steady_now());
}

void Clocks::apply(std::span<const Cap> caps) {
  const SteadyTime now = steady_now();
  for (std::size_t n = 0; n < std::min(routine_looks, tracked_.size()); ++n) {
    look(next_look_, now);
    next_look_ = (next_look_ + 1) % tracked_.size();
  }
  plan_changes(caps);
  if (!journal_changes(now)) {
    // Without a journal nothing new may be written, but lifting a cap is always safe.
    for (Change& change : changes_) change.cap.reset();
    std::erase_if(changes_, [&](const Change& change) { return !tracked_[change.limit].limit.cap(); });
  }
  for (const Change& change : changes_) write(change, now);
  update_in_force(now);
}

bool Clocks::lift(const CpuSet& cpus, Seconds patience) {
  const SteadyTime deadline = after(steady_now(), patience);
  std::vector<std::size_t> capped;
  for (std::size_t domain = 0; domain < in_force_.size(); ++domain) {
    if (!layout_.domains[domain].cpus.intersects(cpus)) continue;
    for (const std::size_t index : layout_.limits[domain]) {
      if (tracked_[index].limit.cap()) write({index, std::nullopt}, steady_now());
      if (!tracked_[index].limit.possible_caps(steady_now()).empty()) capped.push_back(index);
    }
  }
  while (!capped.empty()) {
    std::erase_if(capped, [&](std::size_t index) {
      look(index, steady_now());
      return tracked_[index].limit.possible_caps(steady_now()).empty();
    });
    const bool hopeless =
        std::ranges::all_of(capped, [&](std::size_t index) { return tracked_[index].limit.yielded(steady_now()); });
    if (hopeless || steady_now() >= deadline) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  update_in_force(steady_now());
  // A cap that was written and lifted within moments may never show at all.
  return std::ranges::none_of(capped, [&](std::size_t index) {
    const Limit& limit = tracked_[index].limit;
    return limit.cap() || tracked_[index].file.integer() < in_kilohertz(limit.baseline().ceiling);
  });
}

void Clocks::look(std::size_t index, SteadyTime now) {
  Tracked& tracked = tracked_[index];
  const auto read = tracked.file.integer();
  tracked.readable = read > 0;
  if (!tracked.readable) return;
  const Frequency baseline = tracked.limit.baseline().limit;
  const bool foreign = tracked.limit.foreign_limit().has_value();
  tracked.limit.observe(kilohertz(static_cast<double>(*read)), now);
  range_moved_ = range_moved_ || tracked.limit.baseline().limit != baseline;
  spare_written_ = spare_written_ && tracked.limit.foreign_limit().has_value() == foreign;
}

void Clocks::plan_changes(std::span<const Cap> caps) {
  changes_.clear();
  for (std::size_t domain = 0; domain < caps.size(); ++domain) {
    const Cap wanted = in_force_[domain].writable ? caps[domain] : std::nullopt;
    for (const std::size_t index : layout_.limits[domain]) {
      const Tracked& tracked = tracked_[index];
      if (tracked.limit.effective(wanted) != tracked.limit.cap())
        changes_.push_back({index, tracked.limit.effective(wanted)});
    }
  }
}

bool Clocks::journal_changes(SteadyTime now) {
  bool due = false;
  for (Tracked& tracked : tracked_) {
    // A cap that is gone must leave the journal, or another writer's equal limit could later be taken for it.
    due = due || (!tracked.journalled.empty() && !tracked.limit.cap() && tracked.limit.possible_caps(now).empty());
  }
  for (const Change& change : changes_) {
    const auto& listed = tracked_[change.limit].journalled;
    due = due || (change.cap && std::ranges::find(listed, *change.cap) == listed.end());
  }
  const bool retrying = !journal_error_.empty() && now >= journal_retry_at_;
  const bool spare_due =
      !spare_written_ &&
      (due || std::ranges::any_of(tracked_, [](const Tracked& each) { return !each.journalled.empty(); }));
  if (!due && !retrying && !spare_due) return journal_error_.empty();

  std::vector<std::vector<Frequency>> caps;
  for (const Tracked& tracked : tracked_) caps.push_back(tracked.limit.possible_caps(now));
  for (const Change& change : changes_) {
    if (change.cap) caps[change.limit].push_back(*change.cap);
  }
  std::vector<JournalEntry> all = left_;
  std::vector<JournalEntry> spare = left_;
  for (std::size_t i = 0; i < tracked_.size(); ++i) {
    const Limit& limit = tracked_[i].limit;
    if (!caps[i].empty())
      all.push_back({JournalEntry::Kind::cap, tracked_[i].found.id, limit.baseline().undo, caps[i]});
    if (spare_due && !limit.foreign_limit())
      spare.push_back({JournalEntry::Kind::baseline, tracked_[i].found.id, limit.baseline().undo, {}});
  }
  const Result<> written = journal_.write(all);
  journal_error_ = written ? "" : written.error().message;
  journal_retry_at_ = after(now, retry_delay);
  if (!written) return false;
  for (std::size_t i = 0; i < tracked_.size(); ++i) tracked_[i].journalled = std::move(caps[i]);
  // The journal alone can undo everything, so a spare copy that cannot be written stops nothing.
  if (spare_due) journal_.write_spare(spare);
  spare_written_ = spare_written_ || spare_due;
  return true;
}

void Clocks::write(const Change& change, SteadyTime now) {
  Tracked& tracked = tracked_[change.limit];
  look(change.limit, now);
  if (!tracked.readable || tracked.limit.yielded(now) || tracked.limit.cap() == change.cap) return;
  // A cap below a raised minimum would drag it down, and hide it.
  if (change.cap && tracked.driver->minimum_moved(tracked.place)) {
    range_moved_ = true;
    return;
  }
  const Result<> written = write_limit(tracked.found.id, change.cap.value_or(tracked.limit.baseline().undo));
  const bool forbidden = errno == EPERM;
  if (written) {
    tracked.limit.wrote(change.cap, steady_now());
    tracked.write_error.clear();
    return;
  }
  ++write_errors_;
  tracked.locked = forbidden && tracked.found.id.knob == Knob::uncore;
  tracked.write_error = written.error().message;
  tracked.retry_at = after(now, retry_delay);
  if (raises(tracked.limit.cap(), change.cap)) tracked.limit.lift_failed();
}

bool Clocks::writable(std::size_t domain, SteadyTime now) const {
  const ClockDomain& own = layout_.domains[domain];
  return control_ && journal_error_.empty() && (own.knob != Knob::core || !own.cpus.intersects(expected_)) &&
         effects_[domain].samples_to_rest == 0 && std::ranges::all_of(layout_.limits[domain], [&](std::size_t index) {
           const Tracked& tracked = tracked_[index];
           return tracked.readable && !tracked.locked && !tracked.limit.yielded(now) && !tracked.limit.stuck() &&
                  now >= tracked.retry_at;
         });
}

void Clocks::update_in_force(SteadyTime now) {
  for (std::size_t domain = 0; domain < in_force_.size(); ++domain) {
    // The domain runs as fast as its fastest limit allows.
    Cap cap;
    Frequency fastest;
    for (const std::size_t index : layout_.limits[domain]) {
      const Limit& limit = tracked_[index].limit;
      const Cap own = limit.foreign_limit() ? std::nullopt : limit.cap();
      if (const Frequency allowed = own.value_or(limit.baseline().ceiling); allowed > fastest) {
        fastest = allowed;
        cap = own;
      }
    }
    in_force_[domain] = {cap, writable(domain, now)};
  }
}

void Clocks::check_effect(const Sample& sample) {
  for (std::size_t domain = 0; domain < in_force_.size(); ++domain) {
    Effect& effect = effects_[domain];
    effect.samples_to_rest = std::max(effect.samples_to_rest - 1, 0);
    const Cap cap = in_force_[domain].cap;
    if (!cap) continue;
    const ClockDomain& own = layout_.domains[domain];
    const double excess = drivers_.at(static_cast<std::size_t>(own.knob))->measure(own, sample) / *cap;
    // A cap near the real clock proves nothing either way, and neither does a core that mostly sleeps.
    if (excess > 1.15 && ++effect.samples_too_fast >= samples_to_call_ineffective) {
      effect = {.samples_to_rest = samples_between_attempts, .ineffective = true};
    } else if (excess > 0.9 && excess < 1.03) {
      effect = {};
    }
  }
}

std::vector<JournalEntry> Clocks::entries(SteadyTime now) const {
  std::vector<JournalEntry> all = left_;
  for (const Tracked& tracked : tracked_) {
    auto caps = tracked.limit.possible_caps(now);
    if (!caps.empty())
      all.push_back({JournalEntry::Kind::cap, tracked.found.id, tracked.limit.baseline().undo, std::move(caps)});
  }
  return all;
}

RestoreReport Clocks::release() {
  for (std::size_t index = 0; index < tracked_.size(); ++index) look(index, steady_now());
  RestoreReport report = restore(entries(steady_now()));
  left_ = report.left;
  for (Tracked& tracked : tracked_) tracked.limit = Limit(tracked.limit.baseline());
  if (const Result<> closed = journal_.close(left_); !closed) report.errors.push_back(closed.error().message);
  return report;
}

DomainTrouble Clocks::trouble(std::size_t domain) const {
  const auto any = [&](auto predicate) {
    return std::ranges::any_of(layout_.limits[domain], [&](std::size_t index) { return predicate(tracked_[index]); });
  };
  if (any([](const Tracked& each) { return each.limit.stuck(); })) return DomainTrouble::stuck;
  if (any([now = steady_now()](const Tracked& each) { return each.limit.yielded(now); })) {
    return layout_.domains[domain].cpus.intersects(expected_) ? DomainTrouble::none : DomainTrouble::yielded;
  }
  if (any([](const Tracked& each) { return each.locked; })) return DomainTrouble::locked;
  if (any([](const Tracked& each) { return !each.write_error.empty(); })) return DomainTrouble::unwritable;
  return effects_[domain].ineffective ? DomainTrouble::ineffective : DomainTrouble::none;
}

bool Clocks::held_by_another(std::size_t domain) const {
  return !layout_.domains[domain].cpus.intersects(expected_) &&
         std::ranges::any_of(layout_.limits[domain], [&](std::size_t index) {
           const Limit& limit = tracked_[index].limit;
           return limit.foreign_limit() || limit.baseline().ceiling < limit.baseline().limit;
         });
}

void Clocks::add_faults(Faults& faults) const {
  if (!has(Knob::core)) faults.push_back(no_cpufreq(control_ ? Severity::error : Severity::warning));
  if (!journal_error_.empty()) {
    faults.push_back({"journal", Severity::error,
                      "the journal cannot be written, so nothing is capped: " + journal_error_,
                      "free some space in run_dir"});
  }
  std::map<std::pair<DomainTrouble, Knob>, CpuSet> troubled;
  for (std::size_t domain = 0; domain < in_force_.size(); ++domain) {
    const DomainTrouble kind = trouble(domain);
    if (kind != DomainTrouble::none) troubled[{kind, layout_.domains[domain].knob}].add(layout_.domains[domain].cpus);
  }
  for (const auto& [key, cpus] : troubled) {
    const auto failed = std::ranges::find_if(tracked_, [knob = key.second](const Tracked& each) {
      return each.found.id.knob == knob && !each.write_error.empty();
    });
    faults.push_back(fault_of(key.first, key.second, cpus,
                              failed == tracked_.end() ? "the write has no effect" : failed->write_error));
  }
}

}  // namespace ecos
