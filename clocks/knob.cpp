#include "ecos/clocks/knob.hpp"

#include "ecos/clocks/cpufreq.hpp"
#include "ecos/clocks/uncore.hpp"

namespace ecos {

std::optional<Frequency> read_limit(const LimitId& id) {
  return id.knob == Knob::core ? read_core_limit(id.cpus) : read_uncore_limit(id.name);
}

Result<> write_limit(const LimitId& id, Frequency limit) {
  return id.knob == Knob::core ? write_core_limit(id.cpus, limit) : write_uncore_limit(id.name, limit);
}

std::string name_clock(Knob knob, const CpuSet& cpus) {
  return fmt::format("{}CPUs {}", knob == Knob::uncore ? "the uncore of " : "", cpus.to_string());
}

}  // namespace ecos
