#include "ecos/base/time.hpp"
#include "ecos/broker/sites/sites.hpp"
#include "support.hpp"

namespace ecos::broker {
namespace {

Result<std::vector<SiteState>> sites_from_text(const std::string& text) {
  return load_sites(TempTree({{"sites.yaml", text}}).path("sites.yaml"));
}

TEST(SitesFile, ReadsTheLeastThatItHolds) {
  const auto sites = sites_from_text(R"(# the least
sites:
  - name: eagle
    wait: 10m          # a comment
    node_types:
      - {name: haswell_64, nodes: 492, cores: 28, power: 300W}
    downtimes:
      - {from: 2027-01-10T06:00:00Z, to: 2027-01-10T18:00:00Z}
)");
  ASSERT_TRUE(sites) << error_of(sites);
  const criteria::Site expected{.name = "eagle",
                                .node_types = {{.name = "haswell_64", .nodes = 492, .cores = 28, .power = watts(300)}},
                                .downtimes = {{*parse_date("2027-01-10 06:00"), *parse_date("2027-01-10 18:00")}},
                                .wait = Seconds(600)};
  EXPECT_EQ(sites->front().site, expected);
  EXPECT_EQ(sites->front().cluster, "eagle");
  EXPECT_FALSE(sites->front().slurm);
}

TEST(SitesFile, ReadsEveryKey) {
  const auto sites = sites_from_text(R"(sites:
  - {name: here, slurm: local}
  - name: far
    cluster: hawk
    slurm: [ssh, -o, BatchMode=yes, login.example]
    timeout: 3s
    account: p1
    work_dir: /scratch/me/
    prometheus: https://watch.example/prom/
    prometheus_window: 7d
    bandwidth: 1Gbit/s
    power_limit: 20kW
    node_types:
      - {name: a, partition: p, features: [x, y], label: Xeon 2x, platform_power: 80W, max_time: 2d, max_nodes: 8}
    downtimes: [{from: 2027-01-10, to: 2027-01-11, node_types: a}]
)");
  ASSERT_TRUE(sites) << error_of(sites);
  EXPECT_EQ(sites->front().slurm, std::vector<std::string>());
  const SiteState& far = sites->back();
  EXPECT_THAT(*far.slurm, testing::ElementsAre("ssh", "-o", "BatchMode=yes", "login.example"));
  EXPECT_EQ(far.work_dir, "/scratch/me");
  EXPECT_EQ(far.prometheus, "https://watch.example/prom");
  EXPECT_EQ(far.site.bandwidth, 1.25e8);
  EXPECT_EQ(far.site.node_types[0].max_time, Seconds(2 * 86400));
  slurm::Request request;
  far.aim_at(far.site.node_types[0], {}, request);
  EXPECT_THAT(request.words(), testing::UnorderedElementsAre("--account=p1", "--partition=p", "--constraint=x&y"));
  EXPECT_THAT(far.site.downtimes[0].node_types, testing::ElementsAre("a"));
}

TEST(SitesFile, NamesTheLineOfEachMistake) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"node_types: [{name: a, nodes: 2}]", "cores: is missing"},
      {"node_types: [{name: a, nodes: 2, cores: 2, power: 300}]", "needs a unit"},
      {"node_types: [{name: a, nodes: 2, cores: 2, power: 0W}]", "is no power"},
      {"node_types: [{name: a}, {name: a}]", "already has a node type"},
      {"node_types: [{name: a, partition: 'a,b'}]", "not one Slurm name"},
      {"slurm: ssh login", "list of words"},
      {"slurm:", "list of words"},
      {"slrum: local", "did you mean slurm"},
      {"prometheus: ftp://watch.example", "http://HOST"},
      {"bandwidth: 0MB/s", "moves nothing"},
      {"downtimes: [{from: 2027-01-10, to: 2027-01-09}]", "is not after from"},
      {"downtimes: [{from: 2027-01-10, to: 2027-01-11, node_types: [b]}]", "has no node type"},
  };
  for (const auto& [line, cause] : cases) {
    EXPECT_THAT(error_of(sites_from_text("sites:\n  - name: x\n    " + line + '\n')),
                testing::ContainsRegex("sites.yaml:3: [^\n]*" + cause));
  }
  EXPECT_THAT(error_of(sites_from_text("")), testing::HasSubstr("lists no site"));
  EXPECT_THAT(error_of(sites_from_text("sites: [{name: a, slurm: local}, {name: a, slurm: local}]")),
              testing::HasSubstr("already is a site"));
}

TEST(SitesFile, TellsARecordsNodeTypeOnlyOnEvidence) {
  const SiteState state = sites_from_text(R"(sites:
  - name: x
    node_types:
      - {name: a, nodes: 1, cores: 1, partition: p, label: Xeon}
      - {name: b, nodes: 1, cores: 1, partition: p}
      - {name: c, nodes: 1, cores: 1, partition: q, label: Epyc}
)")
                              ->front();
  EXPECT_EQ(state.node_type_of("Xeon", "n1", ""), "a");
  EXPECT_EQ(state.node_type_of("b", "", "q"), "b");
  EXPECT_EQ(state.node_type_of("", "", "q"), "c");
  EXPECT_EQ(state.node_type_of("", "", "p"), std::nullopt);
  EXPECT_EQ(state.node_type_of("Arm", "", "q"), std::nullopt);
  EXPECT_EQ(state.node_type_of("", "", ""), std::nullopt);
}

TEST(SitesFile, ShipsTheComPatMachines) {
  const auto sites = load_sites(ECOS_SOURCE_DIR "/broker/examples/compat-sites.yaml");
  ASSERT_TRUE(sites) << error_of(sites);
  EXPECT_EQ(sites->size(), 3);
}

}  // namespace
}  // namespace ecos::broker
