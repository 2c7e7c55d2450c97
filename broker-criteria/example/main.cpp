// Chooses between two ways of running one kernel, by energy.
#include <ecos/broker-criteria/rank.hpp>

#include <iostream>

// NOLINTNEXTLINE(bugprone-exception-escape): an example may end on a lack of memory.
int main() {
  using namespace ecos;
  using namespace ecos::criteria;

  const std::vector<Site> sites{
      {.name = "home", .node_types = {{.name = "standard", .nodes = 100, .cores = 64, .power = watts(500)}}}};
  const auto plan = [](const char* id, std::int64_t cores, double seconds) {
    const Kernel solver{.id = "solver", .alternatives = {{.amount = {.cores = cores}}}};
    return Plan{.id = id, .groups = {{{solver}}}, .time = Seconds(seconds)};
  };
  const Task task{.plans = {plan("wide", 1024, 1000), plan("narrow", 256, 3000)},
                  .objective = {.time = {.weight = 0}, .energy = {.weight = 1}}};

  for (const Allocation& allocation : rank(task, sites).allocations) {
    std::cout << allocation.plan << ": " << allocation.explanation << '\n';
  }
}
