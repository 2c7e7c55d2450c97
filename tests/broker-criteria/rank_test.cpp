#include "ecos/broker-criteria/rank.hpp"

#include <random>

#include "support.hpp"

namespace ecos::criteria {
namespace {

using testing::HasSubstr;

Kernel kernel_on(const std::string& site, const std::string& type, std::int64_t cores) {
  return {"k", {}, {{{{site, type}}, {.cores = cores}}}};
}

constexpr Objective by_energy{.time = {}, .energy = {.weight = 1}};

/// Table 1 of ComPat's deliverable D2.3.
class FusionPlans : public testing::Test {
 public:
  FusionPlans() {
    const auto add = [&](const char* id, const char* type, std::int64_t cores, double time, double energy) {
      task.plans.push_back(
          {id, {{{kernel_on("eagle", type, 1), kernel_on("eagle", type, cores)}}}, Seconds(time), joules(energy)});
    };
    add("Plan0", "haswell_64", 2048, 1960.56, 4155313.31);
    add("Plan1", "haswell_128", 2048, 1972.79, 4720715.21);
    add("Plan2", "haswell_64", 1024, 1997.92, 2605986.11);
  }
  Ranking ranking() const { return rank(task, sites, estimates); }
  std::string best() const { return ranking().allocations.at(0).plan; }

  Task task;
  std::vector<Site> sites{{"eagle", {{"haswell_64", 492, 28}, {"haswell_128", 460, 32}}}};
  Estimates estimates;
};

TEST_F(FusionPlans, TimePicksPlan0AndEnergyPlan2) {
  EXPECT_EQ(best(), "Plan0");
  task.objective = by_energy;
  const Ranking result = ranking();
  EXPECT_THAT(result.allocations[0].explanation, HasSubstr("37.4 s later, 37% less energy"));
  EXPECT_THAT(result.allocations,
              testing::ElementsAre(testing::Field(&Allocation::pareto, true), testing::Field(&Allocation::pareto, true),
                                   testing::Field(&Allocation::pareto, false)));
}

TEST_F(FusionPlans, AQueueOrADowntimeChangesTheChoice) {
  estimates.wait = [](const Request& request) { return WaitEstimate{Seconds(request.nodes > 50 ? 600 : 0)}; };
  EXPECT_EQ(best(), "Plan2");
  sites[0].downtimes = {{Seconds(1000), Seconds(9000), {"haswell_64"}}};
  EXPECT_EQ(best(), "Plan1");
  EXPECT_THAT(ranking().rejected.at(0).reason, HasSubstr("downtime"));
  task.reservations = {{"eagle", "mine"}};
  EXPECT_EQ(ranking().allocations[0].wait.median, Seconds(0));
}

TEST_F(FusionPlans, SaysWhyAPlanIsDropped) {
  task.plans[0].groups[0].kernels[1] = kernel_on("zeus", "x", 1);
  task.plans[1].groups[0].kernels[1] = kernel_on("eagle", "haswell_128", 99999);
  sites[0].power_limit = watts(1000);
  const auto reason = [](const char* text) { return testing::Field(&Rejection::reason, HasSubstr(text)); };
  EXPECT_THAT(ranking().rejected,
              testing::ElementsAre(reason("\"zeus\" is unknown"), reason("does not fit"), reason("power limit")));
}

TEST_F(FusionPlans, TakesEnergyFromTheBestSourceAndConvertsIt) {
  task.objective = by_energy;
  task.plans = {{"unknown", {{{kernel_on("eagle", "haswell_128", 1)}}}, Seconds(1)},
                {"known", {{{kernel_on("eagle", "haswell_64", 56)}}}, Seconds(100)}};
  const auto expect = [&](EnergySource source, double energy) {
    const Allocation first = ranking().allocations.at(0);
    EXPECT_EQ(first.plan, "known");
    EXPECT_EQ(first.energy->source, source);
    EXPECT_DOUBLE_EQ(first.energy->energy.si(), energy);
  };
  NodeType& type = sites[0].node_types[0];
  type.power = watts(300);
  expect(EnergySource::site, 60000);
  type.monitored = {watts(150), Scope::package};
  expect(EnergySource::monitoring, 50000);
  task.plans[1].energy = joules(7);
  expect(EnergySource::plan, 7);
  type.platform_power = watts(10);
  estimates.recorded = [&](const Request& request) {
    return &request.type == &type ? Recorded{BusyPower{watts(90), Scope::package}} : Recorded{};
  };
  expect(EnergySource::records, 20000);
}

TEST_F(FusionPlans, AnOpenPlanIsRankedOnEachNodeType) {
  task.plans = {{.id = "job", .groups = {{{kernel_on("", "", 28)}}}, .time = Seconds(3600), .open = true}};
  estimates.recorded = [](const Request& request) {
    return Recorded{.run = Seconds(request.type.cores == 32 ? 500 : 900)};
  };
  EXPECT_EQ(best(), "eagle/haswell_128");
  EXPECT_EQ(ranking().allocations.at(1).run, Seconds(900));
}

TEST_F(FusionPlans, AnOpenPlanKeepsItsRangeItsProcessesAndItsPartition) {
  const Kernel ranged{"k",
                      {},
                      {{{}, {.cores = 60, .nodes = 2, .cores_per_process = 20}},
                       {{}, {.cores = 60, .nodes = 3, .cores_per_process = 20}}}};
  task.plans = {{.groups = {{{ranged}}}, .time = Seconds(60), .open = true}};
  task.partitions = {"haswell_128"};
  const Ranking result = ranking();
  ASSERT_EQ(result.allocations.size(), 1);
  EXPECT_EQ(result.allocations[0].plan, "eagle/haswell_128");
  EXPECT_EQ(result.allocations[0].placements.at(0).nodes, 3);
}

TEST_F(FusionPlans, AMarginIsNeitherRunNorPaidFor) {
  task.plans = {{.groups = {{{kernel_on("eagle", "haswell_64", 28)}}}, .time = Seconds(1900), .margin = Seconds(1800)}};
  sites[0].node_types[0].power = watts(300);
  EXPECT_EQ(ranking().allocations.at(0).energy->energy, joules(30000));
  EXPECT_EQ(ranking().allocations.at(0).run, Seconds(100));
  EXPECT_DOUBLE_EQ(ranking().allocations.at(0).core_hours.value(), 28 * 100 / 3600.0);
}

TEST_F(FusionPlans, TheSchedulersVerdictBeatsTheRankingsOwnRules) {
  task.plans = {{.groups = {{{kernel_on("eagle", "haswell_64", 999'999)}}}, .time = Seconds(3600)}};
  const auto with = [&](const Verdict& verdict) {
    return rank(task, sites, {.verdict = [&](const Request&) { return verdict; }});
  };
  EXPECT_THAT(with({.refusal = "no such card"}).rejected.at(0).reason,
              testing::StartsWith("no such card; it does not fit"));
  const Allocation accepted =
      with({.accepted = true, .nodes = 1, .charged = 28, .least_wait = Seconds(9e4)}).allocations.at(0);
  EXPECT_EQ(std::tuple(accepted.core_hours, accepted.wait.median), std::tuple(28.0, Seconds(9e4)));
}

/// Small random cases, with an evaluation that shares nothing with the library.
class RandomCase {
 public:
  explicit RandomCase(unsigned seed) : random_(seed) {
    for (const char* name : {"a", "b", "c"}) {
      Site& site = sites.emplace_back(Site{.name = name, .wait = Seconds(pick(0, 2) * 500), .bandwidth = pick(1, 9)});
      for (const char* type : {"x", "y"}) {
        site.node_types.push_back(
            {.name = type, .nodes = pick(2, 9), .cores = pick(2, 8), .power = watts(pick(0, 5) * 70)});
      }
      if (pick(0, 3) == 0) site.downtimes = {{Seconds(pick(500, 3000)), Seconds(3001), {"x"}}};
      if (pick(0, 3) == 0) site.power_limit = watts(pick(300, 1500) + 0.01);
    }
    task.input_bytes = pick(0, 1) * 900;
    task.objective = {{pick(0, 2) * 1.0}, {pick(0, 2) * 1.0}, {pick(0, 2) * 1.0}};
    if (pick(0, 3) == 0) task.objective.energy.limit = pick(1, 30) * 1e5 + 0.01;
    Plan& plan =
        task.plans.emplace_back(Plan{.time = Seconds(pick(100, 2000)), .energy = joules(pick(0, 2) == 2 ? 8e5 : 0)});
    for (int kernels = pick(1, 4); kernels > 0; --kernels) {
      if (plan.groups.empty() || pick(0, 1) == 0) plan.groups.emplace_back();
      plan.groups.back().kernels.push_back({"k", {}, {{{}, {.cores = pick(1, 20), .whole_nodes = pick(0, 1) == 0}}}});
    }
    estimates.wait = [](const Request& request) { return WaitEstimate{wait_of(request.site, request.nodes)}; };
    estimates.recorded = [](const Request& request) {
      return recorded(request.type) ? Recorded{BusyPower{watts(200)}} : Recorded{};
    };
  }

  /// The number of unknown criteria, and the score.
  std::optional<std::pair<int, double>> brute_force() const {
    std::size_t combinations = 1;
    for (const Group& group : task.plans[0].groups) {
      for ([[maybe_unused]] const Kernel& kernel : group.kernels) combinations *= 6;
    }
    std::optional<std::pair<int, double>> best;
    for (std::size_t code = 0; code < combinations; ++code) {
      const auto merit = evaluate(decode(code));
      if (merit && (!best || merit < best)) best = merit;
    }
    return best;
  }

  Task task;
  std::vector<Site> sites;
  Estimates estimates;

 private:
  struct Spot {
    const Site* site;
    const NodeType* type;
    const Group* group;
    std::int64_t nodes;
    double cores;
    double power;
  };

  int pick(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }
  static Seconds wait_of(const Site& site, std::int64_t nodes) { return site.wait + Seconds(nodes * 50); }
  static bool recorded(const NodeType& type) { return type.nodes % 2 == 0; }

  std::vector<Spot> decode(std::size_t code) const {
    std::vector<Spot> spots;
    for (const Group& group : task.plans[0].groups) {
      for (const Kernel& kernel : group.kernels) {
        const Site& site = sites[code % 6 / 2];
        const NodeType& type = site.node_types[code % 2];
        code /= 6;
        const Amount amount = kernel.alternatives[0].amount;
        const std::int64_t nodes = (amount.cores + type.cores - 1) / type.cores;
        const auto cores = static_cast<double>(amount.whole_nodes ? nodes * type.cores : amount.cores);
        spots.push_back(
            {&site, &type, &group, nodes, cores, (recorded(type) ? 200 : type.power->si()) * cores / type.cores});
      }
    }
    return spots;
  }

  bool feasible(const std::vector<Spot>& spots, double start, std::optional<double> plan_watts_a_core) const {
    for (const Spot& spot : spots) {
      std::int64_t nodes = 0;
      double power = 0;
      for (const Spot& other : spots) {
        if (other.group == spot.group && other.site != spot.site) return false;
        if (other.type == spot.type) nodes += other.nodes;
        if (other.site == spot.site) power += plan_watts_a_core ? *plan_watts_a_core * other.cores : other.power;
      }
      if (nodes > spot.type->nodes || power > spot.site->power_limit.value_or(watts(1e9)).si()) return false;
      for (const Downtime& down : spot.site->downtimes) {
        if (spot.type->name == "x" && start < down.to.count() && start + task.plans[0].time.count() > down.from.count())
          return false;
      }
    }
    return true;
  }

  std::optional<std::pair<int, double>> evaluate(const std::vector<Spot>& spots) const {
    const Plan& plan = task.plans[0];
    const double run = plan.time.count();
    double start = 0;
    double cores = 0;
    double energy = 0;
    for (const Spot& spot : spots) {
      start = std::max(start, wait_of(*spot.site, spot.nodes).count() + task.input_bytes / *spot.site->bandwidth);
      cores += spot.cores;
      energy += spot.power * run;
    }
    if (std::ranges::any_of(spots, [](const Spot& spot) { return spot.power == 0; })) energy = 0;
    const bool own =
        plan.energy.si() > 0 && !std::ranges::all_of(spots, [](const Spot& spot) { return recorded(*spot.type); });
    if (own) energy = plan.energy.si();
    const Objective& aim = task.objective;
    if (!feasible(spots, start, own ? std::optional(energy / run / cores) : std::nullopt)) return std::nullopt;
    if (aim.energy.limit && (energy == 0 || energy > *aim.energy.limit)) return std::nullopt;
    return std::pair(energy == 0 && aim.energy.weight > 0 ? 1 : 0,
                     aim.time.weight * std::log(start + run) + aim.core_hours.weight * std::log(cores * run / 3600) +
                         (energy > 0 ? aim.energy.weight * std::log(energy) : 0));
  }

  std::mt19937 random_;
};

TEST(Ranking, EqualsBruteForce) {
  int solved = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    const RandomCase each(seed);
    const auto expected = each.brute_force();
    const Ranking ranking = rank(each.task, each.sites, each.estimates);
    ASSERT_EQ(ranking.allocations.size(), expected ? 1 : 0) << seed;
    if (!expected) continue;
    const std::optional<double> score = ranking.allocations[0].score;
    ASSERT_EQ(score.has_value(), expected->first == 0) << seed;
    EXPECT_NEAR(score.value_or(expected->second), expected->second, 1e-6) << seed;
    ++solved;
  }
  EXPECT_GT(solved, 300);
}

}  // namespace
}  // namespace ecos::criteria
