#include "ecos/counters/events.hpp"

#include <algorithm>

namespace ecos {
namespace {

using Models = std::vector<std::pair<int, int>>;

Microarchitecture intel(std::string_view name, std::initializer_list<int> models, Event stalls, Event misses,
                        std::vector<Event> flops, std::string_view pmu) {
  Microarchitecture row{name, Vendor::intel, 6, {}, stalls, misses, std::move(flops), pmu};
  for (const int model : models) row.models.emplace_back(model, model);
  return row;
}

Microarchitecture hybrid(Microarchitecture row) {
  row.hybrid = true;
  return row;
}

std::vector<Microarchitecture> build_table() {
  // Before Skylake there is no event for stalls on the last level, so stalls on anything beyond L2 stand in.
  const Event l2_stalls{{0xA3, 0x05, 5}, "CYCLE_ACTIVITY_STALLS_L2_PENDING", "CYCLE_ACTIVITY:STALLS_L2_PENDING"};
  const Event l3_stalls{{0xA3, 0x06, 6}, "CYCLE_ACTIVITY_STALLS_L3_MISS", "CYCLE_ACTIVITY:STALLS_L3_MISS"};
  const Event memory_stalls{{0x47, 0x09, 9}, "", "MEMORY_ACTIVITY:STALLS_L3_MISS"};
  const Event l3_misses{{0x2E, 0x41}, "L3_LAT_CACHE_MISS", "LLC_MISSES"};
  const Event llc_misses{{0x2E, 0x41}, "LONGEST_LAT_CACHE_MISS", "LONGEST_LAT_CACHE:MISS"};
  // LIKWID 5.2.2 has a wrong umask for this event on Ice Lake, so from there on it is given by its code.
  const Event new_llc_misses{{0x2E, 0x41}, "", "LONGEST_LAT_CACHE:MISS"};

  // Zen has no last-level event per thread; these count demand fills from local and remote memory.
  const Event zen2_stalls{{0xAE, 0x02},
                          "DYN_TOKENS_DISP_STALL_CYCLES1_LD_QUEUE_STALL",
                          "DISPATCH_RESOURCE_STALL_CYCLES_1:LOAD_QUEUE_RSRC_STALL"};
  const Event zen3_stalls{{0xAE, 0x02},
                          "DISPATCH_RESOURCE_STALL_CYCLES_1_LOAD_QUEUE",
                          "DISPATCH_RESOURCE_STALL_CYCLES_1:LOAD_QUEUE_RSRC_STALL"};
  const Event zen4_stalls{{0xD6, 0xA2}, "", "CYCLES_NO_RETIRE:NOT_COMPLETE_MISSING_LOAD"};
  const Event zen2_misses{{0x43, 0x48}, "", "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM"};
  const Event zen3_misses{{0x43, 0x48}, "", "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT"};
  const Event zen4_misses{{0x43, 0x48}, "", "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR"};

  const Event backend_stalls{{0x24}, "", "STALL_BACKEND"};
  const Event backend_memory_stalls{{0x4005}, "", "STALL_BACKEND_MEM"};
  const Event arm_misses{{0x37}, "", "LL_CACHE_MISS_RD"};

  // All widths and precisions on one counter, unweighted: a measure of progress within a phase, and no flop count.
  // Before Broadwell no event serves. LIKWID has no name for these masks.
  const std::vector<Event> avx2_flops{{{0xC7, 0x3F}, "", "FP_ARITH_INST_RETIRED"}};
  const std::vector<Event> avx512_flops{{{0xC7, 0xFF}, "", "FP_ARITH_INST_RETIRED"}};
  // Zen 4 has a bit for bfloat16. On Zen 5 the higher bits narrow the count to one type.
  const std::vector<Event> zen2_flops{{{0x03, 0x0F}, "RETIRED_SSE_AVX_FLOPS_ALL", "RETIRED_SSE_AVX_FLOPS"}};
  const std::vector<Event> zen4_flops{{{0x03, 0x1F}, "", "RETIRED_SSE_AVX_FLOPS"}};
  const std::vector<Event> zen5_flops{{{0x03, 0x0F}, "", "RETIRED_SSE_AVX_FLOPS"}};
  const std::vector<Event> neon_flops{{{0x75}, "", "VFP_SPEC"}, {{0x74}, "", "ASE_SPEC"}};
  const std::vector<Event> sve_flops{{{0x80C0}, "", "FP_SCALE_OPS_SPEC"}, {{0x80C1}, "", "FP_FIXED_OPS_SPEC"}};

  return {
      intel("Sandy Bridge", {42, 45}, l2_stalls, l3_misses, {}, "snb_ep"),
      intel("Ivy Bridge", {58, 62}, l2_stalls, l3_misses, {}, "ivb_ep"),
      intel("Haswell", {60, 63, 69, 70}, l2_stalls, llc_misses, {}, "hsw_ep"),
      intel("Broadwell", {61, 71, 79, 86}, l2_stalls, llc_misses, avx2_flops, "bdw_ep"),
      intel("Skylake", {78, 94, 142, 158, 165, 166}, l3_stalls, llc_misses, avx512_flops, "skl"),
      intel("Skylake-SP, Cascade Lake, Cooper Lake", {85}, l3_stalls, llc_misses, avx512_flops, "skx"),
      intel("Ice Lake-SP", {106, 108}, l3_stalls, new_llc_misses, avx512_flops, "icx"),
      intel("Ice Lake, Tiger Lake, Rocket Lake", {125, 126, 140, 141, 167}, l3_stalls, new_llc_misses, avx512_flops,
            "icl"),
      intel("Sapphire Rapids, Emerald Rapids", {143, 207}, memory_stalls, new_llc_misses, avx512_flops, "spr"),
      intel("Granite Rapids", {173, 174}, memory_stalls, new_llc_misses, avx512_flops, ""),
      hybrid(intel("Alder Lake, Raptor Lake, Meteor Lake", {151, 154, 170, 172, 183, 186, 191}, memory_stalls,
                   new_llc_misses, avx2_flops, "")),
      {"Zen 2", Vendor::amd, 0x17, Models{{0x30, 0xAF}}, zen2_stalls, zen2_misses, zen2_flops, "amd64_fam17h_zen2",
       true},
      {"Zen 3", Vendor::amd, 0x19, Models{{0x00, 0x0F}, {0x20, 0x5F}}, zen3_stalls, zen3_misses, zen2_flops,
       "amd64_fam19h_zen3", true},
      {"Zen 4", Vendor::amd, 0x19, Models{{0x10, 0x1F}, {0x60, 0xAF}}, zen4_stalls, zen4_misses, zen4_flops,
       "amd64_fam19h_zen4"},
      {"Zen 5", Vendor::amd, 0x1A, Models{{0x00, 0x4F}, {0x60, 0x7F}}, zen4_stalls, zen4_misses, zen5_flops, ""},
      {"Neoverse N1", Vendor::arm, 0x41, Models{{0xD0C, 0xD0C}}, backend_stalls, arm_misses, neon_flops, "arm_n1",
       true},
      {"Neoverse N2", Vendor::arm, 0x41, Models{{0xD49, 0xD49}}, backend_memory_stalls, arm_misses, sve_flops,
       "arm_n2"},
      {"Neoverse V1, V2", Vendor::arm, 0x41, Models{{0xD40, 0xD40}, {0xD4F, 0xD4F}}, backend_memory_stalls, arm_misses,
       sve_flops, ""},
  };
}

bool covers(const Microarchitecture& row, const CpuIdentity& cpu) {
  return row.vendor == cpu.vendor && row.family == cpu.family && std::ranges::any_of(row.models, [&](auto range) {
           return cpu.model >= range.first && cpu.model <= range.second;
         });
}

}  // namespace

Fault no_stall_event(const CpuIdentity& cpu) {
  return {"no_counters", Severity::error,
          fmt::format("no hardware counters: ECOS knows no memory-stall event for {} (family {}, model {})", cpu.name,
                      cpu.family, cpu.model),
          "name one under events.stalls in the config; until then nothing is capped"};
}

Fault no_counter_source(const std::string& causes) {
  return {"no_counters", Severity::error, fmt::format("no hardware counters ({})", causes),
          "run as root after: modprobe msr; a virtual machine needs a virtual PMU. Until then nothing is capped"};
}

Fault counters_taken(std::string cause) {
  return {"counters_taken", Severity::note, std::move(cause),
          "none; ECOS lifts its caps, and counts again when the tool has ended. If it never ends, set counters: off"};
}

Fault counters_frozen() {
  return {"counters_frozen", Severity::warning, "the counters do not move, so nothing is capped",
          "see whether another tool has stopped them; ECOS goes on when they count again"};
}

std::span<const Microarchitecture> event_table() {
  static const std::vector<Microarchitecture> table = build_table();
  return table;
}

std::optional<Microarchitecture> events_for(const CpuIdentity& cpu, const CounterSettings& settings) {
  const auto table = event_table();
  const auto row = std::ranges::find_if(table, [&](const Microarchitecture& each) { return covers(each, cpu); });
  if (row == table.end() && !settings.stalls) return std::nullopt;
  Microarchitecture events = row != table.end() ? *row : Microarchitecture{"the site's events", cpu.vendor, cpu.family};
  if (settings.stalls) {
    events.stalls = {*settings.stalls, "", ""};
    events.proxy = false;
  }
  if (settings.misses) events.misses = Event{*settings.misses, "", ""};
  if (settings.flops) events.flops = {Event{*settings.flops, "", ""}};
  if (!settings.count_flops) events.flops.clear();
  return events;
}

}  // namespace ecos
