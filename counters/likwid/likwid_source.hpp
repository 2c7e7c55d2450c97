#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ecos/base/cpu_set.hpp"
#include "ecos/counters/events.hpp"
#include "ecos/counters/likwid/wire.hpp"
#include "ecos/counters/source.hpp"
#include "ecos/process/process.hpp"

namespace ecos {

/// Counters through LIKWID, in the child ecos-likwid. The child may die, hang or lose the counters to a user's
/// measurement at any time; it is started again when that makes sense.
class LikwidSource final : public CounterSource {
 public:
  /// Whether LIKWID can be expected to work here. It touches no register.
  static Result<> check(const CpuSet& cpus, const CpuIdentity& identity, const Microarchitecture& events);
  /// Waits up to `patience` for the child's first word, and fails if LIKWID cannot work on this machine.
  static Result<std::unique_ptr<CounterSource>> open(const CpuSet& cpus, const CpuIdentity& identity,
                                                     const Microarchitecture& events, Seconds patience);

  LikwidSource(CpuSet cpus, CpuIdentity identity, std::vector<std::string> command, std::optional<std::string> flops);
  LikwidSource(const LikwidSource&) = delete;
  LikwidSource& operator=(const LikwidSource&) = delete;
  ~LikwidSource() override;

  std::string_view name() const override { return "likwid"; }
  bool counts_flops() const override { return counts_flops_; }
  std::optional<Fault> read(std::span<ThreadSample> threads, Seconds elapsed, SteadyTime deadline) override;

 private:
  enum class Stage : std::uint8_t { resting, starting, ready, answering };

  void start();
  void stop();
  bool may_start();
  /// True if a report came by the deadline and says that the child counts.
  bool receive(SteadyTime deadline);
  void give_up(likwid::State state, const std::string& cause);
  void convert(std::span<ThreadSample> threads, Seconds elapsed) const;

  CpuSet cpus_;
  CpuIdentity identity_;
  std::vector<std::string> command_;
  /// The argument for the floating-point event, whether the next child gets it, and whether the last one counted it.
  std::optional<std::string> flops_;
  bool ask_for_flops_ = true;
  bool counts_flops_ = false;
  std::optional<Child> child_;
  Fd socket_;
  Stage stage_ = Stage::resting;
  /// When the present stage has lasted too long.
  SteadyTime stage_end_;
  Seconds retry_delay_;
  /// The next answer covers more or less than one interval.
  bool stale_ = true;
  /// One of LIKWID's tools ran while the counters were taken.
  bool saw_user_ = false;
  likwid::State state_ = likwid::State::counting;
  std::optional<Fault> fault_;
  Frequency reference_;
  std::vector<likwid::Counts> counts_;
};

}  // namespace ecos
