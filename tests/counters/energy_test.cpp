#include "ecos/base/time.hpp"
#include "ecos/counters/energy/accumulator.hpp"
#include "ecos/counters/energy/meters.hpp"
#include "support.hpp"

namespace ecos {
namespace {

using testing::ElementsAre;

std::vector<std::string> found_in(const TempTree& tree, bool mirrored_dies = false) {
  std::vector<std::string> names;
  for (const Meter& meter : discover_meters(tree.root(), mirrored_dies)) {
    names.push_back(fmt::format("{} {} {}", meter.source, energy_domain_names.of(meter.domain),
                                meter.socket ? std::to_string(*meter.socket) : "all"));
  }
  return names;
}

TEST(Meters, FindsZonesByNameAndCountsNoneTwice) {
  const TempTree tree({{"class/powercap/intel-rapl:0/name", "package-1\n"},
                       {"class/powercap/intel-rapl:0:0/name", "core\n"},
                       {"class/powercap/intel-rapl:0:1/name", "dram\n"},
                       {"class/powercap/intel-rapl:0/intel-rapl:0:1/name", "dram\n"},
                       {"class/powercap/intel-rapl:1/name", "psys\n"},
                       {"class/powercap/intel-rapl-mmio:0/name", "package-1\n"},
                       {"class/powercap/intel-rapl-mmio:0:0/name", "dram\n"}});
  EXPECT_THAT(found_in(tree), ElementsAre("rapl package 1", "rapl dram 1", "rapl psys all"));
}

TEST(Meters, AddsIntelsDiesButNotAmdsMirrors) {
  const TempTree tree({{"class/powercap/intel-rapl:0/name", "package-0-die-0"},
                       {"class/powercap/intel-rapl:1/name", "package-0-die-1"}});
  EXPECT_EQ(found_in(tree, false).size(), 2U);
  EXPECT_EQ(found_in(tree, true).size(), 1U);
}

TEST(Meters, TakesOneNodeMeterAndHwmonsSockets) {
  const TempTree tree({{"cray/pm_counters/energy", "100 J"},
                       {"class/hwmon/hwmon0/name", "power_meter"},
                       {"class/hwmon/hwmon0/device/power1_average", "1"},
                       {"class/hwmon/hwmon1/name", "amd_energy"},
                       {"class/hwmon/hwmon1/energy1_label", "Ecore000"},
                       {"class/hwmon/hwmon1/energy65_label", "Esocket0"},
                       {"class/hwmon/hwmon2/name", "power_meter"},
                       {"class/hwmon/hwmon2/device/power1_average", "1"},
                       {"class/hwmon/hwmon2/device/power1_oem_info", "Grace Power Socket 1"}});
  EXPECT_THAT(found_in(tree), ElementsAre("cray node all", "hwmon package 0", "hwmon package 1"));
}

struct Zone {
  EnergyAccumulator energy{{.socket = 0, .range = joules(10000)}};

  void read(double second, double value) { energy.update(fmt::format("{:.0f}", value * 1e6), at_second(second)); }
};

TEST(EnergyAccumulator, CountsAcrossAWrap) {
  Zone zone;
  zone.read(0, 9950);
  zone.read(1, 50);
  EXPECT_EQ(zone.energy.total(), joules(100));
  EXPECT_EQ(zone.energy.gaps(), 0U);
}

TEST(EnergyAccumulator, AResetOrAJumpIsAGapNotASpike) {
  Zone zone;
  zone.read(0, 5000);
  zone.energy.end_sample();
  zone.read(1, 20);
  zone.read(2, 9000);
  EXPECT_EQ(zone.energy.end_sample(), std::nullopt);
  zone.read(3, 9100);
  EXPECT_EQ(zone.energy.total(), joules(100));
  EXPECT_EQ(zone.energy.gaps(), 2U);
}

TEST(EnergyAccumulator, BridgesAShortOutageButNotOneThatMayHideAWrap) {
  Zone zone;
  zone.read(0, 0);
  zone.read(1, 100);
  zone.energy.update(std::nullopt, at_second(2));
  EXPECT_FALSE(zone.energy.readable());
  zone.read(3, 300);
  zone.read(200, 400);
  EXPECT_EQ(zone.energy.total(), joules(300));
  EXPECT_EQ(zone.energy.gaps(), 1U);
}

TEST(EnergyAccumulator, PowerSpansTheSampleWhateverIsReadWithinIt) {
  Zone zone;
  zone.read(0, 0);
  EXPECT_EQ(zone.energy.end_sample(), std::nullopt);
  zone.read(0.999, 100);
  zone.read(1, 100);
  EXPECT_EQ(zone.energy.end_sample(), watts(100));
  zone.energy.update(std::nullopt, at_second(1.5));
  zone.read(2, 300);
  EXPECT_EQ(zone.energy.end_sample(), watts(200));
  zone.read(2.5, 0);
  zone.read(3, 100);
  EXPECT_EQ(zone.energy.end_sample(), std::nullopt) << "the reset has left only half of the sample";
  zone.read(3.5, 150);
  zone.energy.update(std::nullopt, at_second(4));
  EXPECT_EQ(zone.energy.end_sample(), std::nullopt);
}

TEST(Meters, AJobsSnapshotDoesNotShortenTheSample) {
  const TempTree tree({{"energy", "0"}, {"unused", ""}});
  const SteadyTime start = steady_now();
  const auto soon = [] { return after(steady_now(), Seconds(0.5)); };
  EnergyMeters meters({{.source = "rapl", .socket = 0, .path = tree.path("energy")}});
  while (!meters.readings()[0].up) meters.collect(soon());

  tree.write("energy", "1000000");
  while (meters.snapshot(soon()).readings[0].total != joules(1)) {
  }
  meters.collect(soon());
  EXPECT_EQ(meters.readings()[0].power, std::nullopt) << "a snapshot ends no sample";

  meters.request();
  while (!meters.readings()[0].power) meters.collect(soon());
  EXPECT_GE(meters.readings()[0].power, joules(1) / Seconds(steady_now() - start));
}

TEST(EnergyAccumulator, IsSilentWhileItReadsZeroWatts) {
  EnergyAccumulator average({.format = Meter::Format::microwatts});
  average.update("0", at_second(0));
  EXPECT_TRUE(average.silent());
  average.update("1000000", at_second(1));
  EXPECT_FALSE(average.silent());

  EnergyAccumulator counter({});
  for (const int second : {0, 1, 2}) {
    counter.update("5000", at_second(second));
    EXPECT_EQ(counter.silent(), second == 2);
    EXPECT_EQ(counter.end_sample().has_value(), second == 1);
  }
  counter.update("6000", at_second(3));
  EXPECT_FALSE(counter.silent());
}

TEST(Meters, AMeterThatMovesKeepsItsTotal) {
  const TempTree tree({{"old", "0"}, {"new", "50000000"}});
  EnergyMeters meters({{.source = "hwmon", .socket = 0, .path = tree.path("old")}});
  const auto wait_for_total = [&](double total) {
    do {
      meters.request();
      meters.collect(after(steady_now(), Seconds(0.5)));
    } while (meters.readings()[0].total < joules(total) || !meters.readings()[0].up);
  };
  wait_for_total(0);
  tree.write("old", "1000000");
  wait_for_total(1);
  meters.adopt({{.source = "rapl", .socket = 0, .path = tree.path("new")}});
  tree.write("old", "9000000");
  wait_for_total(1);
  tree.write("new", "52000000");
  wait_for_total(3);
  ASSERT_EQ(meters.readings().size(), 1U);
  EXPECT_EQ(meters.readings()[0].total, joules(3));
  EXPECT_EQ(meters.readings()[0].gaps, 1U);
  EXPECT_EQ(meters.readings()[0].source, "rapl");
}

TEST(Meters, TheRemedyNamesTheCpusDriver) {
  const auto remedy = [](Vendor vendor, int family, int model) {
    return no_energy_meter({vendor, family, model}).remedy;
  };
  EXPECT_THAT(remedy(Vendor::intel, 6, 85), testing::HasSubstr("intel_rapl_msr"));
  EXPECT_THAT(remedy(Vendor::intel, 6, 173), testing::HasSubstr("intel_rapl_tpmi"));
  EXPECT_THAT(remedy(Vendor::amd, 26, 2), testing::HasSubstr("6.12"));
  EXPECT_THAT(remedy(Vendor::arm, 0x41, 0xD4F), testing::HasSubstr("acpi_power_meter"));
}

TEST(EnergyAccumulator, ReadsCraysJoulesAndIntegratesAnAverage) {
  EnergyAccumulator cray({.format = Meter::Format::joules});
  cray.update("1000 J 17000 us", at_second(0));
  cray.update("1600 J 18000 us", at_second(1));
  EXPECT_EQ(cray.total(), joules(600));
  EnergyAccumulator acpi({.format = Meter::Format::microwatts});
  acpi.update("300000000", at_second(0));
  acpi.update("300000000", at_second(2));
  EXPECT_EQ(acpi.total(), joules(600));
}

}  // namespace
}  // namespace ecos
