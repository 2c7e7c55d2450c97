#include "ecos/clocks/clocks.hpp"

#include <algorithm>
#include <thread>

#include "ecos/base/text.hpp"
#include "ecos/base/time.hpp"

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
               std::optional<Frequency> floor, bool control)
    : journal_(std::move(journal)), left_(std::move(recovered)) {
  reconfigure(topology, floor, control);
}

void Clocks::reconfigure(const Topology& topology, std::optional<Frequency> floor, bool control) {
  release();
  discover(topology, floor, control);
  journal_error_.clear();
  if (const Result<> closed = journal_.close(entries(steady_now())); !closed) journal_error_ = closed.error().message;
  update_in_force(steady_now());
}

void Clocks::discover(const Topology& topology, std::optional<Frequency> floor, bool control) {
  const auto old_policies = std::exchange(policies_, read_policies(topology.cpus()));
  const auto old_tracked = std::exchange(tracked_, {});
  control_ = control;
  const bool probing = control && !std::exchange(probed_, true);
  std::vector<Baseline> probed = probing ? probe_baselines(policies_, journal_, left_) : std::vector<Baseline>();

  std::vector<Frequency> baselines;
  for (std::size_t i = 0; i < policies_.size(); ++i) {
    const CpufreqPolicy& policy = policies_[i];
    const auto old = std::ranges::find(old_policies, policy.cpus, &CpufreqPolicy::cpus);
    const auto entry = std::ranges::find(left_, policy.cpus, &JournalEntry::cpus);
    Limit limit(probing ? probed[i] : assume_baseline(policy));
    if (entry != left_.end() && !entry->caps.empty()) {
      const Frequency baseline = std::min(entry->undo, policy.top);
      limit = Limit({baseline, entry->undo, baseline});
      const auto seen = std::ranges::find_if(entry->caps, [&](Frequency cap) { return rounds_to(cap, policy.limit); });
      limit.inherit(seen == entry->caps.end() ? entry->caps.front() : *seen);
      left_.erase(entry);
    } else if (!probing && old != old_policies.end() && old->driver == policy.driver) {
      limit = Limit(old_tracked[static_cast<std::size_t>(old - old_policies.begin())].limit.baseline());
    }
    limit.observe(policy.limit, steady_now());
    baselines.push_back(limit.baseline().limit);
    tracked_.push_back({limit, Attribute(cpufreq_path(policy.handle, "scaling_max_freq"))});
  }

  layout_ = lay_out_domains(topology, policies_, baselines, floor);
  in_force_.assign(layout_.domains.size(), {});
  effects_.assign(layout_.domains.size(), {});
  const Cpu first = policies_.empty() ? topology.cpus().front() : policies_.front().handle;
  driver_file_ = Attribute(cpufreq_path(first, "scaling_driver"));
  minimum_file_ = Attribute(cpufreq_path(first, "scaling_min_freq"));
  minimum_ = minimum_file_.integer();
  baseline_moved_ = false;
  spare_written_ = false;
  next_look_ = 0;
}

bool Clocks::outdated() {
  if (driver_file_.text().value_or("none") != driver()) return true;
  // A cap below the minimum would drag it down. While a limit holds it down, it reads lower than the site set it.
  return baseline_moved_ || (!policies_.empty() && minimum_file_.integer() > minimum_);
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
    std::erase_if(changes_, [&](const Change& change) { return !tracked_[change.policy].limit.cap(); });
  }
  for (const Change& change : changes_) write(change, now);
  update_in_force(now);
}

bool Clocks::lift(const CpuSet& cpus, Seconds patience) {
  const SteadyTime deadline = after(steady_now(), patience);
  std::vector<std::size_t> capped;
  for (std::size_t domain = 0; domain < in_force_.size(); ++domain) {
    if (!layout_.domains[domain].cpus.intersects(cpus)) continue;
    for (const std::size_t policy : layout_.policies[domain]) {
      if (tracked_[policy].limit.cap()) write({policy, std::nullopt}, steady_now());
      if (!tracked_[policy].limit.possible_caps(steady_now()).empty()) capped.push_back(policy);
    }
  }
  while (!capped.empty()) {
    std::erase_if(capped, [&](std::size_t policy) {
      look(policy, steady_now());
      return tracked_[policy].limit.possible_caps(steady_now()).empty();
    });
    const bool hopeless =
        std::ranges::all_of(capped, [&](std::size_t policy) { return tracked_[policy].limit.yielded(steady_now()); });
    if (hopeless || steady_now() >= deadline) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  update_in_force(steady_now());
  // A cap that was written and lifted within moments may never show at all.
  return std::ranges::none_of(capped, [&](std::size_t policy) {
    const Limit& limit = tracked_[policy].limit;
    return limit.cap() || tracked_[policy].file.integer() < in_kilohertz(limit.baseline().ceiling);
  });
}

void Clocks::look(std::size_t policy, SteadyTime now) {
  Tracked& tracked = tracked_[policy];
  const auto read = tracked.file.integer();
  tracked.readable = read > 0;
  if (!tracked.readable) return;
  const Frequency baseline = tracked.limit.baseline().limit;
  const bool foreign = tracked.limit.foreign_limit().has_value();
  tracked.limit.observe(kilohertz(static_cast<double>(*read)), now);
  baseline_moved_ = baseline_moved_ || tracked.limit.baseline().limit != baseline;
  spare_written_ = spare_written_ && tracked.limit.foreign_limit().has_value() == foreign;
}

void Clocks::plan_changes(std::span<const Cap> caps) {
  changes_.clear();
  for (std::size_t domain = 0; domain < caps.size(); ++domain) {
    const Cap wanted = in_force_[domain].writable ? caps[domain] : std::nullopt;
    for (const std::size_t policy : layout_.policies[domain]) {
      const Tracked& tracked = tracked_[policy];
      if (tracked.limit.effective(wanted) != tracked.limit.cap())
        changes_.push_back({policy, tracked.limit.effective(wanted)});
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
    const auto& listed = tracked_[change.policy].journalled;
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
    if (change.cap) caps[change.policy].push_back(*change.cap);
  }
  std::vector<JournalEntry> all = left_;
  std::vector<JournalEntry> spare = left_;
  for (std::size_t i = 0; i < tracked_.size(); ++i) {
    const Limit& limit = tracked_[i].limit;
    if (!caps[i].empty()) all.push_back({JournalEntry::Kind::cap, policies_[i].cpus, limit.baseline().undo, caps[i]});
    if (spare_due && !limit.foreign_limit())
      spare.push_back({JournalEntry::Kind::baseline, policies_[i].cpus, limit.baseline().undo, {}});
  }
  const Result<> written = journal_.write(all);
  journal_error_ = written ? "" : written.error().message;
  journal_retry_at_ = after(now, retry_delay);
  if (!written) return false;
  for (std::size_t i = 0; i < tracked_.size(); ++i) tracked_[i].journalled = std::move(caps[i]);
  // The journal alone can undo everything, so a spare copy that cannot be written stops nothing.
  if (spare_due) std::ignore = journal_.write_spare(spare);
  spare_written_ = spare_written_ || spare_due;
  return true;
}

void Clocks::write(const Change& change, SteadyTime now) {
  Tracked& tracked = tracked_[change.policy];
  look(change.policy, now);
  if (!tracked.readable || tracked.limit.yielded(now) || tracked.limit.cap() == change.cap) return;
  const Result<> written =
      write_limit(policies_[change.policy].handle, change.cap.value_or(tracked.limit.baseline().undo));
  if (written) {
    tracked.limit.wrote(change.cap, steady_now());
    tracked.write_error.clear();
    return;
  }
  ++write_errors_;
  tracked.write_error = written.error().message;
  tracked.retry_at = after(now, retry_delay);
  if (raises(tracked.limit.cap(), change.cap)) tracked.limit.lift_failed();
}

bool Clocks::writable(std::size_t domain, SteadyTime now) const {
  return control_ && journal_error_.empty() && effects_[domain].samples_to_rest == 0 &&
         std::ranges::all_of(layout_.policies[domain], [&](std::size_t policy) {
           const Tracked& tracked = tracked_[policy];
           return tracked.readable && !tracked.limit.yielded(now) && !tracked.limit.stuck() && now >= tracked.retry_at;
         });
}

void Clocks::update_in_force(SteadyTime now) {
  for (std::size_t domain = 0; domain < in_force_.size(); ++domain) {
    // The domain runs as fast as its fastest policy allows.
    Cap cap;
    Frequency fastest;
    for (const std::size_t policy : layout_.policies[domain]) {
      const Limit& limit = tracked_[policy].limit;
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
    double excess = 0;
    for (const Cpu cpu : layout_.domains[domain].cpus) {
      excess = std::max(excess, sample.threads[cpu].cycle_rate(sample.elapsed) / *cap);
    }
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
  for (std::size_t i = 0; i < tracked_.size(); ++i) {
    const Limit& limit = tracked_[i].limit;
    auto caps = limit.possible_caps(now);
    if (!caps.empty())
      all.push_back({JournalEntry::Kind::cap, policies_[i].cpus, limit.baseline().undo, std::move(caps)});
  }
  return all;
}

RestoreReport Clocks::release() {
  for (std::size_t policy = 0; policy < tracked_.size(); ++policy) look(policy, steady_now());
  RestoreReport report = restore(entries(steady_now()));
  left_ = report.left;
  for (Tracked& tracked : tracked_) tracked.limit = Limit(tracked.limit.baseline());
  if (const Result<> closed = journal_.close(left_); !closed) report.errors.push_back(closed.error().message);
  return report;
}

DomainTrouble Clocks::trouble(std::size_t domain) const {
  const auto any = [&](auto predicate) {
    return std::ranges::any_of(layout_.policies[domain],
                               [&](std::size_t policy) { return predicate(tracked_[policy]); });
  };
  if (any([](const Tracked& each) { return each.limit.stuck(); })) return DomainTrouble::stuck;
  if (any([now = steady_now()](const Tracked& each) { return each.limit.yielded(now); })) {
    return layout_.domains[domain].cpus.intersects(expected_) ? DomainTrouble::none : DomainTrouble::yielded;
  }
  if (any([](const Tracked& each) { return !each.write_error.empty(); })) return DomainTrouble::unwritable;
  return effects_[domain].ineffective ? DomainTrouble::ineffective : DomainTrouble::none;
}

void Clocks::add_faults(Faults& faults) const {
  if (policies_.empty()) faults.push_back(no_cpufreq(control_ ? Severity::error : Severity::warning));
  if (!journal_error_.empty()) {
    faults.push_back({"journal", Severity::error,
                      "the journal cannot be written, so nothing is capped: " + journal_error_,
                      "free some space in run_dir"});
  }
  std::array<CpuSet, trouble_names.list.size()> troubled;
  for (std::size_t domain = 0; domain < in_force_.size(); ++domain) {
    const DomainTrouble kind = trouble(domain);
    if (kind != DomainTrouble::none) troubled.at(static_cast<std::size_t>(kind)).add(layout_.domains[domain].cpus);
  }
  const auto failed = std::ranges::find_if(tracked_, [](const Tracked& each) { return !each.write_error.empty(); });
  const std::string cause = failed == tracked_.end() ? "the write has no effect" : failed->write_error;
  const auto add = [&](DomainTrouble kind, Fault fault) {
    const CpuSet& cpus = troubled.at(static_cast<std::size_t>(kind));
    fault.message = fmt::format("CPUs {}: {}", cpus.to_string(), fault.message);
    if (!cpus.empty()) faults.push_back(std::move(fault));
  };
  add(DomainTrouble::stuck, {"stuck_cap", Severity::error, "a cap cannot be lifted: " + cause,
                             "drain the node and see the kernel log; ECOS keeps trying, and a reboot clears it"});
  add(DomainTrouble::yielded,
      {"rival_writer", Severity::warning, "another program or the kernel changed the limit, and ECOS leaves it alone",
       "none for a job's --cpu-freq or a thermal limit; else see ecosctl check for rival writers"});
  add(DomainTrouble::unwritable, {"write_failed", Severity::warning, "a cap cannot be written: " + cause,
                                  "run ecosd as root, with /sys/devices/system/cpu writable"});
  add(DomainTrouble::ineffective,
      {"cap_without_effect", Severity::warning, "a cap does not move the measured clock, so no saving is claimed",
       "let the operating system control P-states in the firmware settings"});
}

}  // namespace ecos
