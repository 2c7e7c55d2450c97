#include "layout.hpp"

#include "ecos/base/text.hpp"

// ECOS takes the highest counters: users' event sets and the NMI watchdog start from the lowest. PMC0 always stays
// free.
namespace ecos::likwid {
namespace {

/// This event can grow by more in a cycle than one counter takes, so it needs an even one, merged with the next.
constexpr std::uint32_t amd_flop_code = 0x03;

constexpr std::uint32_t intel_counters = 0xC1;
constexpr std::uint32_t intel_fixed_counters = 0x309;
constexpr std::uint32_t amd_counters = 0xC0010201;
constexpr std::uint32_t amd_mperf = 0xC00000E7;
constexpr std::uint32_t amd_aperf = 0xC00000E8;

void add_fixed(Layout& layout, std::string event, std::uint32_t address, double Counts::* field) {
  layout.events.push_back(std::move(event));
  layout.taps.push_back({address, field});
}

void add_general(Layout& layout, const Event& event, unsigned counter, double Counts::* field) {
  const EventCode code = event.code;
  layout.events.push_back(event.name.empty()
                              ? fmt::format("GENERIC_EVENT:PMC{}:CONFIG={:#x}:UMASK={:#x}:THRESHOLD={:#x}:KERNEL",
                                            counter, code.code, code.umask, code.cmask)
                              : fmt::format("{}:PMC{}:KERNEL", event.name, counter));
  if (field) layout.taps.push_back({layout.intel ? intel_counters + counter : amd_counters + 2 * counter, field});
  layout.slots.push_back({counter, code});
  layout.counts_flops = layout.counts_flops || field == &Counts::flops;
}

void add_memory_events(Layout& layout, const Request& request) {
  add_general(layout, request.stalls, 2, &Counts::stall_cycles);
  if (request.misses) add_general(layout, *request.misses, 3, &Counts::misses);
}

std::vector<Layout> intel_layouts(const Request& request) {
  Layout plain{.intel = true};
  add_fixed(plain, "INSTR_RETIRED_ANY:FIXC0:KERNEL", intel_fixed_counters, &Counts::instructions);
  add_fixed(plain, "CPU_CLK_UNHALTED_CORE:FIXC1:KERNEL", intel_fixed_counters + 1, &Counts::cycles);
  add_fixed(plain, "CPU_CLK_UNHALTED_REF:FIXC2:KERNEL", intel_fixed_counters + 2, &Counts::reference_cycles);
  add_memory_events(plain, request);
  if (!request.flops) return {plain};
  // None of LIKWID's groups uses PMC4, but before Ice Lake a thread has it only without SMT.
  std::vector<Layout> layouts(3, plain);
  add_general(layouts[0], *request.flops, 4, &Counts::flops);
  add_general(layouts[1], *request.flops, 1, &Counts::flops);
  return layouts;
}

std::vector<Layout> amd_layouts(const Request& request) {
  const Event instructions{"RETIRED_INSTRUCTIONS", {0xC0}};
  Layout plain;
  add_fixed(plain, "MAX_CPU_CLOCK:FIXC2", amd_mperf, &Counts::reference_cycles);
  add_memory_events(plain, request);
  Layout full = plain;
  add_general(plain, instructions, 4, &Counts::instructions);
  add_general(plain, {"CPU_CLOCKS_UNHALTED", {0x76}}, 5, &Counts::cycles);
  if (!request.flops) return {plain};
  // Cycles come from APERF, so that flops fit beside the NMI watchdog.
  add_fixed(full, "ACTUAL_CPU_CLOCK:FIXC1", amd_aperf, &Counts::cycles);
  add_general(full, instructions, 1, &Counts::instructions);
  if (request.flops->code.code == amd_flop_code) add_general(full, {"MERGE", {0xFFF}}, 5, nullptr);
  add_general(full, *request.flops, 4, &Counts::flops);
  return {full, plain};
}

}  // namespace

std::vector<Layout> layouts_for(const Request& request) {
  return request.intel ? intel_layouts(request) : amd_layouts(request);
}

}  // namespace ecos::likwid
