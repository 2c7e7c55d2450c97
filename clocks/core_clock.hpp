#pragma once

#include <span>
#include <vector>

#include "ecos/clocks/cpufreq.hpp"
#include "ecos/clocks/knob.hpp"
#include "ecos/files/files.hpp"

namespace ecos {

/// Joins the policies that share a core or a hardware clock, since the faster would defeat a cap on the slower.
/// `baselines` is parallel to `policies`.
DomainLayout lay_out_domains(const Topology& topology, std::span<const CpufreqPolicy> policies,
                             std::span<const Frequency> baselines, std::optional<Frequency> floor);

/// The core clock, through CPUFreq.
class CoreClockDriver final : public KnobDriver {
 public:
  explicit CoreClockDriver(std::optional<Frequency> floor) : floor_(floor) {}

  std::vector<FoundLimit> find(const Topology& topology) override;
  DomainLayout lay_out(const Topology& topology, std::span<const Frequency> baselines) const override {
    return lay_out_domains(topology, policies_, baselines, floor_);
  }
  bool outdated(const CpuSet& foreign) override;
  bool minimum_moved(std::size_t index) override;
  Frequency measure(const ClockDomain& domain, const Sample& sample) override;

 private:
  std::optional<Frequency> floor_;
  std::vector<CpufreqPolicy> policies_;
  Attribute driver_file_;
  std::size_t next_look_ = 0;
};

}  // namespace ecos
