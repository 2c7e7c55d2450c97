#pragma once

#include <map>
#include <vector>

#include "ecos/sim/model/physics.hpp"

namespace ecos::sim {

/// A thread that is a rank of a job in lockstep.
struct Rank {
  /// Its place among the loads of its memory domain.
  std::size_t thread = 0;
  /// Its instructions from one barrier to the next. Only their ratios matter.
  double instructions = 1;
};

/// The ranks of one job, which meet at barriers.
struct Team {
  /// By memory domain.
  std::map<std::size_t, std::vector<Rank>> ranks;
  /// The share of uncapped time in which all ranks poll for the network.
  double waiting = 0;
};

struct NodeLoad {
  /// The threads of each memory domain.
  std::vector<std::vector<ThreadLoad>> domains;
  std::vector<Team> teams;
};

struct NodeRates {
  std::vector<DomainRates> domains;
  /// The seconds that a step spends waiting for the network, each time that a team was solved.
  std::vector<double> network;
};

/// A node's mean rates over one step of each team. All ranks leave a barrier together. One that has done its work
/// polls, which leaves the memory to the others, and the last to arrive in any domain ends the step.
/// `uncapped` is the solution for the same threads without limits, or null to find that one.
NodeRates solve_node(const Machine& machine, NodeLoad load, const NodeRates* uncapped);

}  // namespace ecos::sim
