#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ecos/base/sample.hpp"
#include "ecos/base/topology.hpp"
#include "ecos/governor/reason.hpp"
#include "ecos/governor/survey/prospect.hpp"

namespace ecos {

/// What the operator and the job ask for one CPU.
struct Constraint {
  /// Keeps the CPU at its baseline, for this reason.
  std::optional<Reason> hold;
  /// Nothing means the site's budget.
  std::optional<double> max_slowdown;
  /// Tells jobs apart: what was learnt under one value is not used under another.
  std::uint64_t job = 0;
  /// How many nodes the job has, where that is known.
  std::size_t nodes = 1;
  /// The job holds GPUs. No counter shows what a slower uncore would cost their transfers.
  bool gpus = false;

  bool operator==(const Constraint&) const = default;
};

/// A cap with its reason.
struct Choice {
  Cap cap;
  Reason reason = Reason::idle;

  bool operator==(const Choice&) const = default;
};

/// What a thread would like for its core, and for the uncore that serves it.
struct ThreadWish {
  Choice core;
  Choice uncore;
};

/// What a thread's progress is counted in. Nothing is, while it idles or has no counters.
enum class Measure : std::uint8_t { none, instructions, flops };

/// What the governor makes of one thread's work.
struct ThreadProgress {
  Measure measure = Measure::none;
  /// The estimated share of its time in which the thread would wait for others at full speed, polling or asleep.
  /// Nothing where that is unknown: it shows only in flops, and only once a lower clock has been tried.
  std::optional<double> waiting;

  bool operator==(const ThreadProgress&) const = default;
};

/// What a policy believes that its caps did during the last sample. These are estimates, not measurements.
struct Effects {
  /// By CPU: the share of the interval that caps cost its job.
  std::vector<double> time_lost;
  /// By socket: the energy that the same work would have taken uncapped, over the energy used. Nothing if unknown.
  std::vector<std::optional<double>> uncapped_energy_ratio;
  /// Whether the policy estimates at all.
  bool known = false;
  /// By CPU, under every policy and also for threads that may not be capped.
  std::vector<ThreadProgress> progress;
  /// By CPU, and empty outside a survey: what to add to the prospect of its job. It can revise earlier samples.
  std::vector<Prospect> prospects;

  bool operator==(const Effects&) const = default;
};

/// One CPU that has a clock domain, as a policy sees it in one sample.
struct ThreadView {
  Cpu cpu = 0;
  std::size_t socket = 0;
  std::size_t memory_domain = 0;
  std::size_t domain = 0;
  std::optional<std::size_t> uncore_domain;
  /// Busy, with counts that can be trusted.
  bool running = false;
  /// Running and free to be capped. The policy's wish matters only for such a thread.
  bool governed = false;
  Cap in_force;
  /// Whether nothing but the running threads' wishes keeps its uncore at the baseline.
  bool uncore_free = false;
  Cap uncore_in_force;
  /// The mean stall ratio of the active threads that share the CPU's memory domain.
  double neighbourhood_stalls = 0;
};

struct PolicyInput {
  const Sample& sample;
  std::span<const ThreadView> threads;
  std::span<const ClockDomain> domains;
  /// By CPU number.
  std::span<const Constraint> constraints;
};

/// Says what each thread would like. The governor settles it between threads that share a clock.
class Policy {
 public:
  virtual ~Policy() = default;

  /// `wishes` is parallel to `input.threads`.
  virtual void wish(const PolicyInput& input, std::span<ThreadWish> wishes, Effects& effects) = 0;
  /// What a domain gets while none of its threads runs.
  virtual Choice when_idle(const ClockDomain& /*domain*/) const { return {}; }
  /// For how many of the next `ticks` its wishes would stay as they are, if the work did.
  virtual int patience(int ticks) const { return ticks; }
};

/// The fastest of a domain's steps that does not exceed `limit`, else its slowest; no cap if the baseline is within
/// the limit. Without a limit, the slowest step.
Cap step_for(const ClockDomain& domain, std::optional<Frequency> limit);

}  // namespace ecos
