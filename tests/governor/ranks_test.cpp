#include "ecos/sim/model/modelled_node.hpp"
#include "support.hpp"

namespace ecos::sim {
namespace {

struct RanksRun {
  double slowdown = 0;
  double saving = 0;
  double estimated_slowdown = 0;
  double estimated_saving = 0;
  Decision last;
  double best_single_clock = 0;
};

/// 600 samples of a job on all cores of a modelled Ice Lake, whose clocks `change` may alter.
RanksRun run_ranks(const std::string& phase, const std::function<void(Machine&)>& change = nullptr) {
  Machine machine = *load_machine("icelake");
  if (change) change(machine);
  const Workload workload = *parse_workload("phases: [{" + phase + "}]", "");
  const auto held_at = [&](Frequency limit) {
    NodeModel model(machine);
    for (const Cpu cpu : machine.topology().cpus()) model.set_limit(cpu, limit);
    const int job = model.start(workload, machine.topology().cpus(), Seconds(60));
    model.advance_to(Seconds(600));
    return model.progress(job);
  };
  const Energy uncapped = held_at(machine.limits().front()).energy;
  double best_single_clock = 0;
  for (const Frequency limit : machine.limits()) {
    const JobProgress held = held_at(limit);
    if (held.elapsed <= Seconds(61.8)) best_single_clock = std::max(best_single_clock, 1 - held.energy / uncapped);
  }

  ModelledNode node(machine);
  ClosedLoop loop(node, {.interval = Seconds(0.1), .first_index = 1}, GovernorSettings());
  const int job = node.model().start(workload, machine.topology().cpus(), Seconds(60));
  Decision last;
  for (int sample = 0; !node.model().progress(job).finished; ++sample) {
    loop.tick();
    if (sample == 500) last = loop.decision();
  }
  const JobProgress governed = node.model().progress(job);
  return {governed.elapsed / Seconds(60) - 1,
          1 - governed.energy / uncapped,
          *loop.estimated_slowdown(),
          *loop.estimated_saving(),
          last,
          best_single_clock};
}

constexpr std::string_view streaming_ranks =
    "cpi: 0.5, misses_per_1000: 20, parallel_misses: 12, flops_per_instruction: 0.7";
constexpr std::string_view computing_ranks =
    "cpi: 0.4, misses_per_1000: 0.1, parallel_misses: 4, flops_per_instruction: 0.7";

void expect_sound(const RanksRun& run, double least_saving) {
  EXPECT_LT(run.slowdown, 0.035);
  EXPECT_GT(run.saving, least_saving);
  EXPECT_NEAR(run.estimated_slowdown, run.slowdown, 0.02);
  EXPECT_NEAR(run.estimated_saving, run.saving, 0.02);
}

TEST(Ranks, PollingForTheNetworkIsSeenAndCostsNoSaving) {
  const RanksRun run = run_ranks(fmt::format("{}, waiting: 25%, polling_ipc: 2", streaming_ranks));
  expect_sound(run, 0.9 * run.best_single_clock);
  EXPECT_EQ(run.last.effects.progress[0].measure, Measure::flops);
  EXPECT_NEAR(run.last.effects.progress[0].waiting.value_or(-1), 0.25, 0.08);
}

TEST(Ranks, LightOnesAreCappedEvenIfTheyNeverStall) {
  const RanksRun run = run_ranks(fmt::format("{}, rank_loads: [1, 0.5], polling_ipc: 2", computing_ranks));
  expect_sound(run, 0.15);
  EXPECT_EQ(run.last.caps[0], std::nullopt);
  EXPECT_NEAR(in_gigahertz(run.last.caps[1].value_or(Frequency())), 1.5, 0.15);
  EXPECT_EQ(run.last.reasons[1], Reason::waiting);
  EXPECT_NEAR(run.last.effects.progress[0].waiting.value_or(-1), 0, 0.03);
  EXPECT_NEAR(run.last.effects.progress[1].waiting.value_or(-1), 0.5, 0.1);
}

TEST(Ranks, BalancedComputingCostsOneTrial) {
  const RanksRun run = run_ranks(fmt::format("{}, rank_loads: [1]", computing_ranks));
  EXPECT_LT(run.slowdown, 0.001);
  EXPECT_EQ(run.last.reasons[0], Reason::compute_bound);
}

TEST(Ranks, WithoutAFlopEventTheBudgetStillHolds) {
  const RanksRun run = run_ranks(fmt::format("{}, rank_loads: [1, 0.5], polling_ipc: 2", streaming_ranks),
                                 [](Machine& machine) { machine.flop_event.reset(); });
  EXPECT_LT(run.slowdown, 0.035);
  EXPECT_EQ(run.last.effects.progress[1], (ThreadProgress{Measure::instructions, std::nullopt}));
}

TEST(Ranks, LateClocksCostNeitherTheBudgetNorTheSaving) {
  for (const double lag : {0.03, 0.1, 0.25}) {
    SCOPED_TRACE(lag);
    expect_sound(run_ranks(fmt::format("{}, rank_loads: [1, 0.5], polling_ipc: 2", streaming_ranks),
                           [&](Machine& machine) { machine.clocks.lag = Seconds(lag); }),
                 0.13);
  }
}

}  // namespace
}  // namespace ecos::sim
