#include "ecos/broker/running/advice.hpp"

#include "ecos/broker/running/room.hpp"
#include "support.hpp"

namespace ecos::broker::advice_tests {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const criteria::Objective by_energy{.time = {}, .energy = {1}};

Advice weighed(Prospect move, double progress = 0.5, bool finishes = true, const criteria::Objective& objective = {}) {
  Advice advice{.finishes = finishes,
                .staying = Prospect{.run = Seconds(1000), .energy = joules(1000)},
                .moves = {std::move(move)}};
  weigh_moves(advice, progress, objective);
  return advice;
}

TEST(MigrationAdvice, CountsTheWaitAndTheTransferAndNeedsAClearGain) {
  EXPECT_EQ(weighed({.run = Seconds(500)}).counsel, Counsel::move);
  EXPECT_EQ(weighed({.wait = Seconds(300), .transfer = Seconds(300), .run = Seconds(500)}).counsel, Counsel::stay);
  EXPECT_THAT(weighed({.run = Seconds(950)}).reason, HasSubstr("too little"));
  EXPECT_EQ(weighed({.run = Seconds(2000), .energy = joules(500)}, 0.5, true, by_energy).counsel, Counsel::move);
}

TEST(MigrationAdvice, LeavesAJobThatIsNearlyDoneUnlessItWouldBeKilled) {
  EXPECT_EQ(weighed({.run = Seconds(1)}, 0.95).reason, "it is nearly done");
  EXPECT_EQ(weighed({.run = Seconds(5000)}, 0.95, false).counsel, Counsel::move);
}

TEST(MigrationAdvice, SaysWhenItKnowsTooLittle) {
  EXPECT_EQ(weighed({.run = Seconds(1)}, 0.5, true, by_energy).counsel, Counsel::unknown);
  JobView view{.record = {.end = Seconds(100)}};
  EXPECT_THAT(error_of(pace_of(view)), HasSubstr("ecosctl progress"));
  view.progress = 0.001;
  EXPECT_THAT(error_of(pace_of(view)), HasSubstr("too little"));
  view.progress = 0.8;
  EXPECT_EQ(pace_of(view).value().whole, Seconds(125));
  view.record.restart = 1;
  EXPECT_THAT(error_of(pace_of(view)), HasSubstr("restarted"));
  std::tie(view.first_progress, view.first_progress_at_s) = std::pair(0.55, Seconds(50));
  EXPECT_NEAR(pace_of(view).value().remaining().count(), 40, 1e-9);
  view.progress_at_s = Seconds(100);
  view.record.end = Seconds(9000);
  EXPECT_THAT(error_of(pace_of(view)), HasSubstr("too old"));
}

TEST(MigrationAdvice, NamesOnlyTheJobsThatAreInTheWay) {
  const std::vector<slurm::Node> nodes{{.name = "a", .cores = 4, .free_cores = 2, .partitions = {"p"}},
                                       {.name = "b", .cores = 4, .free_cores = 3, .partitions = {"p"}},
                                       {.name = "c", .cores = 4, .free_cores = 3, .partitions = {"p"}}};
  const std::array<slurm::ListedJob, 3> running{{{.nodes = {"a"}, .node_count = 1, .cpus = 2},
                                                 {.nodes = {"b"}, .node_count = 1, .cpus = 1},
                                                 {.nodes = {"c"}, .node_count = 1, .cpus = 1}}};
  const auto& [a, b, c] = running;
  const slurm::ListedJob waiting{.partitions = {"p"}, .node_count = 2, .cpus = 8};
  EXPECT_THAT(jobs_in_the_way(waiting, nodes, {{&a, 5}, {&b, 9}, {&c, 1}}), ElementsAre(&a, &c));
  EXPECT_THAT(jobs_in_the_way(waiting, nodes, {{&a, 5}}), testing::IsEmpty());
}

TEST(Checkpoints, AreDeclaredInTheScript) {
  const Checkpoint read =
      read_checkpoint("#!/bin/sh\n#ECOS checkpoint signal=SIGUSR1 'file=my state' copy=a,b cost=1m\n").value().value();
  EXPECT_EQ(std::tie(read.signal, read.file, read.copies, read.cost),
            std::tuple("USR1", "my state", Words{"a", "b"}, Seconds(60)));
  EXPECT_FALSE(read_checkpoint("#!/bin/sh\n").value());
  for (const std::string text :
       {"signal=KILL file=a", "signal=USR1", "signal=USR1 file=../a", "signal=USR1 file=a colour=red"})
    EXPECT_THAT(error_of(read_checkpoint("\n#ECOS checkpoint " + text)), HasSubstr("line 2")) << text;
}

}  // namespace
}  // namespace ecos::broker::advice_tests
