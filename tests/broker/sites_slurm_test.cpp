#include "ecos/base/time.hpp"
#include "ecos/broker/sites/fill.hpp"
#include "ecos/broker/slurm/sbatch/test_only.hpp"
#include "ecos/broker/slurm/values.hpp"
#include "ecos/files/files.hpp"
#include "support.hpp"

namespace ecos::broker {
namespace {

Seconds survey_noon() { return *parse_date("2027-03-01 12:00"); }

std::string shown_node(const std::string& name, int cpus, const std::string& features, const std::string& partitions,
                       const std::string& state = "IDLE") {
  return fmt::format(
      "NodeName={} CoresPerSocket={}\n   CPUAlloc=0 CPUTot={}\n   AvailableFeatures={}\n   OS=Linux 6.1 #1 SMP\n"
      "   Sockets=1\n   State={} ThreadsPerCore=1\n   Partitions={}\n   Reason=was State=DOWN [root@then]\n\n",
      name, cpus, cpus, features, state, partitions);
}

std::string shown_maintenance(const std::string& nodes, const std::string& from, const std::string& to,
                              const std::string& flags = "MAINT") {
  return fmt::format("ReservationName=r StartTime=2027-03-01T{}:00:00 EndTime=2027-03-01T{}:00:00 Nodes={} Flags={}\n",
                     from, to, nodes, flags);
}

struct ToldSite {
  std::string nodes = shown_node("a1", 8, "old,rack1", "cpu,short") + shown_node("a2", 8, "old,rack2", "cpu") +
                      shown_node("b1", 16, "new,avx", "cpu") + shown_node("g1", 4, "(null)", "gpu");
  std::string partitions =
      "PartitionName=short MaxNodes=1 MaxTime=00:30:00 State=UP\n"
      "PartitionName=cpu\n   Default=YES\n   MaxNodes=UNLIMITED MaxTime=2-00:00:00\n   State=UP\n"
      "PartitionName=gpu MaxTime=UNLIMITED MaxCPUsPerNode=2 State=UP\n";
  std::string reservations;
  SiteState state;
  std::vector<std::string> warnings;

  Words options_for(const criteria::NodeType& type) const {
    slurm::Request request;
    state.aim_at(type, {}, request);
    return request.words();
  }

  std::vector<criteria::NodeType> fill() {
    state.survey.nodes = slurm::read_nodes(nodes);
    fill_node_types(state, slurm::read_partitions(partitions), warnings);
    fill_availability(state, slurm::read_reservations(reservations, survey_noon(), warnings), survey_noon());
    return state.ordinary_site().node_types;
  }
};

TEST(SlurmSite, PartitionsBecomeNodeTypes) {
  ToldSite told;
  const std::vector<criteria::NodeType> expected{{"short", 1, 8, "short", Seconds(1800), 1},
                                                 {"cpu-old", 2, 8, "cpu", Seconds(172800)},
                                                 {"cpu-avx", 1, 16, "cpu", Seconds(172800)},
                                                 {"gpu", 1, 2, "gpu"}};
  ASSERT_EQ(told.fill(), expected);
  EXPECT_THAT(told.options_for(expected[1]), testing::ElementsAre("--partition=cpu", "--constraint=old"));
  EXPECT_EQ(told.state.node_type_of("Xeon", "a1", "cpu"), "cpu-old");
  EXPECT_EQ(told.state.node_type_of("", "a1", "short"), "short");
  EXPECT_EQ(told.state.node_type_of("", "a[1-2]", ""), "cpu-old");
  EXPECT_EQ(told.state.node_type_of("", "a1,b1", "cpu"), "cpu");
}

TEST(SlurmSite, NodesThatNoFeatureTellsApartAreExcludedByName) {
  ToldSite told{.nodes = shown_node("a1", 8, "x", "cpu") + shown_node("b1", 16, "x", "cpu")};
  EXPECT_EQ(told.fill().at(0).name, "cpu-8c");
  EXPECT_THAT(told.options_for(told.state.site.node_types[0]), testing::ElementsAre("--partition=cpu", "--exclude=b1"));
}

TEST(SlurmSite, TheFilesTypesAreFoundByPartitionOrFeature) {
  ToldSite told;
  told.state.site.node_types = {{.name = "old", .power = watts(200)},
                                {.name = "cpu", .max_time = Seconds(60)},
                                {.name = "mine", .nodes = 99, .partition = "gpu"},
                                {.name = "gone", .nodes = 5}};
  const auto& types = told.fill();
  EXPECT_EQ(types[0], (criteria::NodeType{"old", 2, 8, "cpu", Seconds(172800), {}, watts(200)}));
  EXPECT_EQ(types[1], (criteria::NodeType{"cpu", 3, 8, "cpu", Seconds(60)}));
  EXPECT_EQ(types[2].nodes, 1);
  EXPECT_EQ(types[3].nodes, 0);
  EXPECT_THAT(told.warnings, testing::ElementsAre(testing::HasSubstr("gone")));
}

TEST(SlurmSite, KnowsWhichNodesCanRunJobs) {
  const auto node = [](const char* state) { return slurm::read_nodes(shown_node("n", 4, "x", "p", state)).at(0); };
  for (const char* state : {"IDLE", "IDLE+CLOUD+POWERED_DOWN", "IDLE~"}) EXPECT_EQ(node(state).free_cores, 4);
  for (const char* state : {"DOWN+DRAIN", "IDLE*", "IDLE+NOT_RESPONDING"})
    EXPECT_EQ(node(state).health, slurm::NodeHealth::down);
  EXPECT_EQ(node("MIXED+CLOUD+NOT_RESPONDING+POWERING_UP").health, slurm::NodeHealth::up);
  for (const char* state : {"MIXED+DRAIN", "IDLE+MAINTENANCE"})
    EXPECT_EQ(node(state).health, slurm::NodeHealth::offline);
  EXPECT_EQ(node("IDLE+RESERVED").health, slurm::NodeHealth::up);
  EXPECT_EQ(node("IDLE+RESERVED").free_cores, 0);
  ToldSite closed{.partitions = "PartitionName=gpu State=DRAIN\nPartitionName=cpu RootOnly=YES State=UP\n"};
  EXPECT_THAT(closed.fill(), testing::ElementsAre(testing::Field(&criteria::NodeType::nodes, 0)));
}

TEST(SlurmSite, OnlyMaintenanceOfAllItsNodesStopsAType) {
  ToldSite told{.reservations = shown_maintenance("a1", "13", "16") + shown_maintenance("a2", "15", "18") +
                                shown_maintenance("b1", "13", "14", "SPEC_NODES") +
                                shown_maintenance("g1", "01", "02") + shown_maintenance("ALL", "22", "23")};
  told.fill();
  const auto hour = [](int number) { return survey_noon() + Seconds(3600) * (number - 12); };
  const std::vector<criteria::Downtime> expected{{hour(13), hour(16), {"short"}, {"r", "r"}},
                                                 {hour(15), hour(16), {"cpu-old"}, {"r", "r"}},
                                                 {hour(22), hour(23), {}, {"r"}}};
  EXPECT_EQ(told.state.site.downtimes, expected);
}

TEST(SlurmSite, NodesCountDuringADowntimeButNotDuringTheirOwnRepair) {
  ToldSite told{.nodes = shown_node("a1", 8, "x", "cpu,short", "IDLE+MAINTENANCE") + shown_node("a2", 8, "x", "cpu"),
                .reservations = shown_maintenance("a1", "11", "13", "MAINT,WEEKLY")};
  EXPECT_THAT(told.fill(), testing::Each(testing::Field(&criteria::NodeType::nodes, 1)));
  EXPECT_EQ(told.state.site.downtimes.size(), 5);
}

TEST(SlurmSite, ReadsRelativeTimesOrSaysThatItCannot) {
  std::vector<std::string> warnings;
  const auto read = slurm::read_reservations(
      "ReservationName=maint StartTime=Tomorr 06:30 EndTime=Fri 06:30 Duration=3-00:00:00\n   Nodes=n[08-10]\n"
      "ReservationName=late StartTime=3 Jun 06:30 EndTime=4 Jun 06:30 Flags=MAINT\n",
      survey_noon(), warnings);
  ASSERT_EQ(read.size(), 1);
  EXPECT_EQ(format_date(read[0].to), "2027-03-05T06:30:00Z");
  EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("late")));
}

TEST(SlurmSite, ReadsTheQueue) {
  std::vector<std::string> warnings;
  const auto jobs = slurm::read_queue(
      "7_1|u1|a,b|PENDING|8|UNLIMITED|2027-03-01T11:00:00|2027-03-02T00:00:00\n"
      "6|u2|a|RUNNING|4|30:00|2027-03-01T10:00:00|2027-03-01T12:00:00\nnoise\n",
      survey_noon(), warnings);
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_EQ(std::tie(jobs[0].partition, jobs[0].limit, jobs[0].start), std::tuple("a", Seconds(0), std::nullopt));
  EXPECT_EQ(std::tie(jobs[1].cores, jobs[1].limit, jobs[1].start), std::tuple(4, Seconds(1800), survey_noon()));
  EXPECT_EQ(warnings.size(), 1);
}

TEST(SlurmSite, ExpandsHostLists) {
  EXPECT_THAT(slurm::expand_hosts("n[08-10,7],r[1-2]c[1-2]x,z").value(),
              testing::ElementsAre("n08", "n09", "n10", "n7", "r1c1x", "r1c2x", "r2c1x", "r2c2x", "z"));
  for (const char* list : {"n[1-", "n]", "n[]", "n[3-1]", "n[1-99999999999]", "a[1-9999]b[1-9999]"}) {
    EXPECT_FALSE(slurm::expand_hosts(list)) << list;
  }
}

TEST(SlurmSite, ReadsCapturesOfNewerSlurms) {
  const std::string folder = ECOS_SOURCE_DIR "/../shared/data/slurm/";
  if (!exists(folder)) GTEST_SKIP() << "needs ../shared";
  const auto text = [&](const std::string& name) { return read_file(folder + name, 1U << 20U).value(); };
  for (const std::string release : {"slurm-24.11.7/", "slurm-26.05.2/"}) {
    ToldSite told{.nodes = text(release + "scontrol_nodes.txt"), .reservations = text(release + "reservations.txt")};
    EXPECT_THAT(told.fill(), testing::ElementsAre(criteria::NodeType{"cpu", 10, 32, "cpu", Seconds(172800)},
                                                  criteria::NodeType{"gpu", 10, 2, "gpu"}));
  }
  ToldSite repair{.nodes = text("scontrol_nodes.txt"),
                  .partitions = "PartitionName=cpu State=UP\nPartitionName=high State=UP\n",
                  .reservations = text("reservations_relative_time.txt")};
  EXPECT_EQ(repair.fill().at(0).nodes, 3);
  const criteria::Downtime expected{*parse_date("2027-03-01T14:24:22"),
                                    *parse_date("2027-03-01T16:24:22"),
                                    {"high"},
                                    repair.state.site.downtimes.at(0).reservations};
  EXPECT_THAT(repair.state.site.downtimes, testing::ElementsAre(expected));
  const auto whole = slurm::read_reservations(text("reservations.txt"), survey_noon(), repair.warnings);
  EXPECT_EQ(whole.at(0).nodes.size(), 102);
  EXPECT_EQ(format_date(whole.at(0).to), "2025-08-29T20:00:00Z");
}

TEST(SlurmSite, ATrialGoesByTheSitesClockAndTellsARefusalFromSilence) {
  const TempTree tree({{"sbatch", R"(#!/bin/sh
case $2 in
  good) echo "sbatch: Job 9 to start at 1970-01-01T02:00:00 using 8 processors on nodes n[1-2] in partition p" >&2 ;;
  bad) echo "allocation failure: Invalid qos specification" >&2; exit 1 ;;
  *) echo "allocation failure: Unable to contact slurm controller" >&2; exit 1 ;;
esac
)"},
                       {"date", "#!/bin/sh\necho 600 +0100\n"}});
  for (const char* name : {"sbatch", "date"})
    std::filesystem::permissions(tree.path(name), std::filesystem::perms::owner_all);
  const Shell shell{{"env", "PATH=" + tree.root() + ":/usr/bin:/bin"}, Seconds(120)};
  const auto trials = slurm::try_jobs(shell, std::vector<Words>{{"good"}, {"bad"}}, "").value();
  EXPECT_EQ(std::tie(trials[0].wait, trials[0].cpus, trials[0].nodes), std::tuple(Seconds(3000), 8, Words{"n1", "n2"}));
  EXPECT_EQ(trials[1].refusal, "Invalid qos specification");
  EXPECT_THAT(error_of(slurm::try_jobs(shell, std::vector<Words>{{"other"}}, "")),
              testing::HasSubstr("Unable to contact"));
}

}  // namespace
}  // namespace ecos::broker
