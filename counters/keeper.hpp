#pragma once

#include <memory>

#include "ecos/counters/choice.hpp"
#include "ecos/counters/source.hpp"

namespace ecos {

/// Keeps a counter source going: opens the best one, replaces one that is spoilt, and leaves one that does not count.
class SourceKeeper {
 public:
  SourceKeeper(CpuSet cpus, CpuIdentity identity, const CounterSettings& settings);

  /// As `CounterSource::read`.
  void read(std::span<ThreadSample> threads, Seconds elapsed, SteadyTime deadline);
  /// Tells whether the last read gave counts to trust.
  void judge(bool counted);
  /// Waits until a source has started, or none is left to try.
  void await_start(Seconds patience);

  /// Starts afresh, if these differ or there is no source.
  void reconfigure(CpuSet cpus, const CounterSettings& settings);
  void use(std::unique_ptr<CounterSource> source) { source_ = std::move(source); }
  /// While lent, ECOS has no counter programmed, so that a job's profiler finds them all free.
  void lend(bool lent);

  const CounterSource* source() const { return source_.get(); }
  const std::optional<Fault>& fault() const { return fault_; }
  bool off() const { return settings_.source == CounterChoice::off; }
  bool starting() const { return source_ && source_->state() == SourceState::starting; }
  /// Whether someone else is measuring.
  bool stepped_aside() const { return lent_ || (fault_ && fault_->severity == Severity::note && !starting()); }

 private:
  void restart();
  void choose();
  void open_first();
  void drop_first(const std::string& cause);
  void replace_spoilt();
  /// True, with the fault set, while one of LIKWID's tools runs.
  bool wait_for_tool();

  CpuSet cpus_;
  CpuIdentity identity_;
  CounterSettings settings_;
  std::optional<Microarchitecture> events_;
  /// Without the sources that have proved unusable; the one in use comes first.
  SourceChoice choice_;
  std::unique_ptr<CounterSource> source_;
  std::optional<Fault> fault_;
  SteadyTime next_attempt_;
  Seconds reopening_delay_{};
  bool lent_ = false;
  /// Samples in a row without counts or an excuse, and how many of them make it try the next source.
  std::int64_t silent_samples_ = 0;
  std::int64_t patience_ = 0;
};

}  // namespace ecos
