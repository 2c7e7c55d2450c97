#include "ecos/ecosctl/try/experiment.hpp"

#include <poll.h>

#include <algorithm>
#include <csignal>
#include <numeric>

#include "ecos/base/time.hpp"
#include "ecos/clocks/clocks.hpp"
#include "ecos/counters/counters.hpp"
#include "ecos/counters/node_topology.hpp"
#include "ecos/ecosctl/try/running_kernel.hpp"

namespace ecos::ctl {
namespace {

constexpr Seconds sample_period{0.1};
constexpr Seconds delay_resolution{0.005};
constexpr Seconds longest_cap_delay{3};
constexpr int delay_trials = 3;
/// A node on which the CPUs run for more of the time than this is not drained.
constexpr double most_idle_load = 0.2;

class Experimenter {
 public:
  Experimenter(const DaemonConfig& config, const Topology& topology, Clocks& clocks, Fd signals, Seconds length)
      : cpus_(topology.cpus()),
        clocks_(clocks),
        counters_(topology, read_cpu_identity(), config.counters, sample_period),
        signals_(std::move(signals)),
        length_(length) {}

  Result<Experiment> run() {
    std::ranges::copy_if(clocks_.domains(), std::back_inserter(result_.domains),
                         [](const ClockDomain& domain) { return !domain.steps.empty(); });
    counters_.keeper().await_start(Seconds(30));
    result_.idle = ECOS_TRY(measure("idle", nullptr));
    ECOS_TRY(check_drained());
    ECOS_TRY(try_knob("add", Knob::core, result_.add));
    ECOS_TRY(try_knob("chase", Knob::uncore, result_.chase));
    result_.source = counters_.source_name();
    result_.counts_flops = counters_.counts_flops();
    return result_;
  }

 private:
  Result<> check_drained() const {
    CpuSet busy;
    for (const Cpu cpu : cpus_) {
      if (result_.idle.counts[cpu].busy > Seconds(0.5)) busy.add(cpu);
    }
    if (static_cast<double>(busy.size()) <= most_idle_load * static_cast<double>(cpus_.size())) return {};
    return fail("CPUs {} are busy, and the trial would slow their work; drain the node first", busy.to_string());
  }

  Result<> try_knob(std::string_view loop, Knob knob, KnobStages& stages) {
    const RunningKernel kernel = ECOS_TRY(RunningKernel::start(loop, cpus_));
    ECOS_TRY(kernel.read());
    stages.before = ECOS_TRY(measure(loop, &kernel));
    if (std::ranges::count(result_.domains, knob, &ClockDomain::knob) == 0) return {};
    set_caps(knob);
    stages.capped = ECOS_TRY(measure(fmt::format("{}, {} capped", loop, knob_names.of(knob)), &kernel));
    set_caps(std::nullopt);
    stages.after = ECOS_TRY(measure(fmt::format("{}, cap lifted", loop), &kernel));
    return knob == Knob::core ? time_caps(kernel, stages) : Result<>();
  }

  /// To its lowest step, and all other knobs to their baselines.
  void set_caps(std::optional<Knob> knob) {
    std::vector<Cap> caps;
    for (const ClockDomain& domain : clocks_.domains())
      caps.push_back(domain.knob == knob && !domain.steps.empty() ? Cap(domain.steps.back()) : std::nullopt);
    clocks_.apply(caps);
  }

  Result<> pause(Seconds time) const {
    if (wait_for(signals_.get(), POLLIN, after(steady_now(), time)))
      return fail("interrupted; the clocks are restored");
    return {};
  }

  Result<Stage> measure(std::string_view name, const RunningKernel* kernel) {
    fmt::print(stderr, "Measuring: {}\n", name);
    // For late caps, and for meters that average.
    ECOS_TRY(count_for(length_ / 2));
    const auto first = kernel != nullptr ? ECOS_TRY(kernel->read()) : RunningKernel::Reading();
    Stage stage = ECOS_TRY(count_for(length_));
    if (kernel != nullptr) {
      const RunningKernel::Reading last = ECOS_TRY(kernel->read());
      for (const Cpu cpu : cpus_) stage.operations[cpu] = last.rate_since(first, {cpu});
    }
    Faults faults;
    counters_.add_faults(faults);
    clocks_.add_faults(faults);
    for (const Fault& fault : faults) {
      if (std::ranges::count(result_.faults, fault.id) == 0) result_.faults.push_back(fault.id);
    }
    return stage;
  }

  Result<Stage> count_for(Seconds length) {
    const std::size_t limit = cpus_.back() + 1;
    Stage stage{std::vector<double>(limit), std::vector<ThreadSample>(limit)};
    std::vector<std::vector<ThreadSample>> rates(limit);
    const auto readings = counters_.meters().readings();
    const std::vector<EnergyReading> at_start(readings.begin(), readings.end());
    Seconds elapsed{};
    while (elapsed < length) {
      ECOS_TRY(pause(sample_period));
      const Sample& sample = counters_.read(0);
      elapsed += sample.elapsed;
      for (const Cpu cpu : cpus_) {
        if (sample.threads[cpu].valid) rates[cpu].push_back(sample.threads[cpu] * (1 / sample.elapsed.count()));
      }
    }
    for (const Cpu cpu : cpus_) {
      // A read that comes late spoils two samples, or a sum that ends with it. The work is steady, so the median
      // serves.
      std::ranges::sort(rates[cpu], {}, &ThreadSample::busy);
      if (!rates[cpu].empty()) stage.counts[cpu] = rates[cpu][rates[cpu].size() / 2];
    }
    for (std::size_t i = 0; i < at_start.size(); ++i) {
      const EnergyReading& now = counters_.meters().readings()[i];
      // The kernels leave the GPUs idle.
      if (now.domain == EnergyDomain::gpu) continue;
      const Seconds metered = now.read_at - at_start[i].read_at;
      const bool whole = now.up && now.gaps == at_start[i].gaps && metered > Seconds();
      stage.power[now.name()] = whole ? std::optional((now.total - at_start[i].total) / metered) : std::nullopt;
    }
    return stage;
  }

  Result<> time_caps(const RunningKernel& kernel, const KnobStages& stages) {
    const auto total = [](const Stage& stage) {
      return std::accumulate(stage.operations.begin(), stage.operations.end(), 0.0);
    };
    if (total(stages.capped) > total(stages.before) * 0.9) return {};
    fmt::print(stderr, "Measuring: the delay of a cap\n");
    const double halfway = (total(stages.before) + total(stages.capped)) / 2;
    std::vector<Seconds> delays;
    for (int trial = 0; trial < delay_trials; ++trial) {
      const auto delay = ECOS_TRY(time_change(kernel, Knob::core, halfway));
      if (!ECOS_TRY(time_change(kernel, std::nullopt, halfway)) || !delay) return {};
      delays.push_back(*delay);
    }
    std::ranges::sort(delays);
    result_.cap_delay = delays[delays.size() / 2];
    return {};
  }

  /// The time until the kernel's rate has passed `halfway` in two readings in a row.
  Result<std::optional<Seconds>> time_change(const RunningKernel& kernel, std::optional<Knob> knob, double halfway) {
    const RunningKernel::Reading start = ECOS_TRY(kernel.read());
    set_caps(knob);
    std::optional<Seconds> passed;
    for (auto last = ECOS_TRY(kernel.read()); last.time - start.time < longest_cap_delay;) {
      ECOS_TRY(pause(delay_resolution));
      RunningKernel::Reading now = ECOS_TRY(kernel.read());
      const bool there = (now.rate_since(last, cpus_) < halfway) == knob.has_value();
      if (there && passed) return passed;
      passed = there ? std::optional(last.time - start.time) : std::nullopt;
      last = std::move(now);
    }
    return std::nullopt;
  }

  CpuSet cpus_;
  Clocks& clocks_;
  Counters counters_;
  Fd signals_;
  Seconds length_;
  Experiment result_;
};

}  // namespace

Result<Experiment> run_experiment(const DaemonConfig& config, Seconds length) {
  // Before any thread starts.
  Fd signals = ECOS_TRY(catch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}));
  raise_descriptor_limit();
  const Topology topology = ECOS_TRY(read_topology());
  Journal journal = ECOS_TRY(Journal::open(config.run_dir, config.state_dir));
  Journal::Recovered recovered = ECOS_TRY(journal.recover());
  Clocks clocks(std::move(journal), std::move(recovered.entries), topology, {config.floor, true, true});
  Result<Experiment> result = Experimenter(config, topology, clocks, std::move(signals), length).run();
  RestoreReport report = clocks.release();
  if (!report.failed.empty()) report.errors.push_back(fmt::format("CPUs {} keep a cap", report.failed.to_string()));
  if (result) result->restore_errors = report.errors;
  if (!result && !report.errors.empty()) return fail("{}; run: ecosctl restore", join(report.errors, "; "));
  return result;
}

}  // namespace ecos::ctl
