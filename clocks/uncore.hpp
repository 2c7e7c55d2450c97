#pragma once

#include "ecos/clocks/knob.hpp"
#include "ecos/files/files.hpp"

// The uncore's clock, through the kernel's intel_uncore_frequency.
namespace ecos {

/// One folder of the driver: a die, or a fabric cluster.
struct UncoreUnit {
  std::string name;
  /// The online CPUs that it serves. A cluster's cache and memory serve the whole package.
  CpuSet cpus;
  Frequency min;
  Frequency max;

  /// The site has left it no room.
  bool pinned() const { return steps_between(min, max).empty(); }
};

/// Those that serve CPUs. Units for I/O alone are left out.
std::vector<UncoreUnit> read_uncore_units(const Topology& topology);
/// Units of the same CPUs are one domain. A pinned unit is in none, unless all of its domain are. `baselines` is
/// parallel to `units`.
DomainLayout lay_out_uncore(std::span<const UncoreUnit> units, std::span<const Frequency> baselines);

/// Whether this can be the name of a unit, and so leads to no other file.
bool is_uncore_name(std::string_view name);
std::optional<Frequency> read_uncore_limit(const std::string& name);
Result<> write_uncore_limit(const std::string& name, Frequency limit);

class UncoreDriver final : public KnobDriver {
 public:
  std::vector<FoundLimit> find(const Topology& topology) override;
  DomainLayout lay_out(const Topology& /*topology*/, std::span<const Frequency> baselines) const override {
    return lay_out_uncore(units_, baselines);
  }
  bool outdated(const CpuSet& foreign) override;
  bool minimum_moved(std::size_t index) override;
  Frequency measure(const ClockDomain& domain, const Sample& sample) override;

 private:
  struct Watched {
    Attribute minimum;
    Attribute clock;
  };

  std::vector<UncoreUnit> units_;
  /// Parallel to `units_`.
  std::vector<Watched> watched_;
  bool loaded_ = false;
};

}  // namespace ecos
