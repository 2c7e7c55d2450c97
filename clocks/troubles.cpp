#include "ecos/clocks/troubles.hpp"

namespace ecos {
namespace {

Fault describe(DomainTrouble trouble, bool core, const std::string& cause) {
  switch (trouble) {
    case DomainTrouble::stuck:
      return {"stuck_cap", Severity::error, "a cap cannot be lifted: " + cause,
              "drain the node and see the kernel log; ECOS keeps trying, and a reboot clears it"};
    case DomainTrouble::yielded:
      return {"rival_writer", Severity::warning,
              "another program or the kernel changed the limit, and ECOS leaves it alone",
              core ? "none for a job's --cpu-freq or a thermal limit; else see ecosctl check for rival writers"
                   : "if it is the site's new limit, reload ecosd to work below it; else see ecosctl check for rival "
                     "writers"};
    case DomainTrouble::ineffective:
      return {"cap_without_effect", Severity::warning,
              "a cap does not move the measured clock, so no saving is claimed",
              core ? "let the operating system control P-states in the firmware settings"
                   : "enable uncore frequency scaling in the firmware settings, or set uncore: off"};
    case DomainTrouble::locked:
      return {"uncore_locked", Severity::warning, "the firmware has locked the limit, so ECOS leaves it alone",
              "unlock uncore frequency scaling in the firmware settings, or set uncore: off"};
    default:
      return {"write_failed", Severity::warning, "a cap cannot be written: " + cause,
              "run ecosd as root, with /sys/devices/system/cpu writable"};
  }
}

}  // namespace

std::string_view explain(DomainTrouble trouble) {
  constexpr std::array<std::string_view, trouble_names.list.size()> phrases{
      "",
      "another program or the kernel limits this clock",
      "the cap cannot be lifted",
      "a cap does not move this clock",
      "the limit cannot be written",
      "the firmware has locked the limit"};
  return phrases.at(static_cast<std::size_t>(trouble));
}

Fault fault_of(DomainTrouble trouble, Knob knob, const CpuSet& cpus, const std::string& cause) {
  Fault fault = describe(trouble, knob == Knob::core, cause);
  fault.message = fmt::format("{}: {}", name_clock(knob, cpus), fault.message);
  return fault;
}

}  // namespace ecos
