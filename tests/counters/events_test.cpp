#include "ecos/counters/events.hpp"

#include <perfmon/pfmlib.h>

#include "support.hpp"

namespace ecos {
namespace {

std::optional<std::uint64_t> libpfm_encoding(std::string_view pmu, std::string_view event) {
  pfm_pmu_encode_arg_t argument{};
  std::uint64_t code = 0;
  argument.codes = &code;
  argument.count = 1;
  const std::string name = fmt::format("{}::{}", pmu, event);
  if (pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &argument) != PFM_SUCCESS)
    return std::nullopt;
  return code;
}

/// The event with every kind of work that libpfm lists for it.
EventCode libpfm_union(std::string_view pmu, std::string_view event) {
  const int index = pfm_find_event(fmt::format("{}::{}", pmu, event).c_str());
  pfm_event_info_t info{.size = sizeof info};
  if (index < 0 || pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS) return {};
  EventCode code{static_cast<std::uint32_t>(info.code)};
  for (int i = 0; i < info.nattrs; ++i) {
    pfm_event_attr_info_t attribute{.size = sizeof attribute};
    pfm_get_event_attr_info(index, i, PFM_OS_NONE, &attribute);
    if (attribute.type == PFM_ATTR_UMASK) code.umask |= static_cast<std::uint32_t>(attribute.code);
  }
  return code;
}

TEST(EventTable, AgreesWithLibpfm) {
  ::setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
  ASSERT_EQ(pfm_initialize(), PFM_SUCCESS);
  int compared = 0;
  for (const Microarchitecture& row : event_table()) {
    // libpfm is built with the lists of its own architecture only.
    const char* instructions = row.vendor == Vendor::amd ? "RETIRED_INSTRUCTIONS" : "INST_RETIRED";
    if (row.vendor == Vendor::intel) instructions = "INSTRUCTION_RETIRED";
    if (row.pmu.empty() || !libpfm_encoding(row.pmu, instructions)) continue;
    for (const Event& event : {row.stalls, *row.misses}) {
      const auto bits = libpfm_encoding(row.pmu, event.pfm);
      ASSERT_TRUE(bits) << row.name << ": " << event.pfm;
      const std::uint64_t theirs =
          row.vendor == Vendor::arm ? *bits & 0xFFFFU : EventCode::from_selector(*bits).selector();
      EXPECT_EQ(theirs, row.vendor == Vendor::arm ? event.code.code : event.code.selector())
          << row.name << ": " << event.pfm;
    }
    for (const Event& event : row.flops) EXPECT_EQ(libpfm_union(row.pmu, event.pfm), event.code) << row.name;
    ++compared;
  }
#ifdef __x86_64__
  EXPECT_EQ(compared, 12);
#else
  EXPECT_GT(compared, 0);
#endif
}

TEST(EventTable, TellsCpusApartByTheirCpuinfo) {
  const auto name_for = [](std::string_view cpuinfo) {
    const auto events = events_for(parse_cpu_identity(cpuinfo), {});
    return events ? events->name : "none";
  };
  EXPECT_EQ(name_for("vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 173\n"), "Granite Rapids");
  EXPECT_EQ(name_for("vendor_id : AuthenticAMD\ncpu family : 25\nmodel : 17\n"), "Zen 4");
  EXPECT_EQ(name_for("vendor_id : AuthenticAMD\ncpu family : 25\nmodel : 1\n"), "Zen 3");
  EXPECT_EQ(name_for("CPU implementer\t: 0x41\nCPU part\t: 0xd4f\n"), "Neoverse V1, V2");
  EXPECT_EQ(name_for("vendor_id : GenuineIntel\ncpu family : 6\nmodel : 133\n"), "none");
}

TEST(EventTable, ASitesEventServesAnUnknownCpu) {
  const auto events = events_for({Vendor::intel, 19, 1, "new"}, {.stalls = EventCode{0x47, 9, 9}});
  ASSERT_TRUE(events);
  EXPECT_EQ(events->stalls.code.selector(), 0x9000947U);
  EXPECT_FALSE(events->misses);
  EXPECT_TRUE(events->flops.empty());
}

TEST(EventTable, KnowsFlopsFromBroadwellOn) {
  std::vector<std::string_view> without;
  for (const Microarchitecture& row : event_table()) {
    if (row.flops.empty()) without.push_back(row.name);
    EXPECT_EQ(row.flops.size() == 2, row.vendor == Vendor::arm) << row.name;
  }
  EXPECT_THAT(without, testing::ElementsAre("Sandy Bridge", "Ivy Bridge", "Haswell"));
}

TEST(EventTable, ASiteReplacesOrDropsTheFlopEvents) {
  const CpuIdentity n1{Vendor::arm, 0x41, 0xD0C, "N1"};
  EXPECT_EQ(events_for(n1, {.stalls = EventCode{0x23}})->flops.size(), 2U);
  EXPECT_THAT(events_for(n1, {.flops = EventCode{0x75}})->flops,
              testing::ElementsAre(testing::Field(&Event::code, EventCode{0x75})));
  EXPECT_TRUE(events_for(n1, {.flops = EventCode{0x75}, .count_flops = false})->flops.empty());
}

}  // namespace
}  // namespace ecos
