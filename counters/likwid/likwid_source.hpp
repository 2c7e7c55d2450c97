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

/// Whether a user or the site runs one of its programs that count.
bool likwid_tool_runs();

/// Counters through LIKWID, in the child ecos-likwid. The child may die, hang or lose the counters to a user's
/// measurement at any time; it is started again when that makes sense.
class LikwidSource final : public CounterSource {
 public:
  /// Whether LIKWID can be expected to work here. It touches no register.
  static Result<> check(const CpuSet& cpus, const CpuIdentity& identity, const Microarchitecture& events);
  /// Whether it knows this CPU. That can take seconds.
  static Result<> check_cpu();
  /// Waits for nothing. A `polite` source keeps off the counters while the kernel's perf uses any.
  static Result<std::unique_ptr<CounterSource>> open(const CpuSet& cpus, const CpuIdentity& identity,
                                                     const Microarchitecture& events, bool polite);

  LikwidSource(CpuSet cpus, CpuIdentity identity, std::vector<std::string> command, std::optional<std::string> flops);
  LikwidSource(const LikwidSource&) = delete;
  LikwidSource& operator=(const LikwidSource&) = delete;
  ~LikwidSource() override;

  std::string_view name() const override { return "likwid"; }
  SourceState state() const override;
  bool counts_flops() const override { return counts_flops_; }
  double interruptions() const override { return interruptions_; }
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
  /// Whether any child has got as far as counting, or as finding the counters taken.
  bool proven_ = false;
  double interruptions_ = 0;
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
