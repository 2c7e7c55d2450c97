#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ecos/base/units.hpp"

// What a user wants to run, and what counts for them.
namespace ecos::criteria {

/// A kind of node. An empty name stands for any.
struct NodeChoice {
  std::string site;
  std::string node_type;

  bool operator==(const NodeChoice&) const = default;
};

/// How much a kernel needs. Zero leaves a figure open; `cores` or `nodes` must be given.
struct Amount {
  std::int64_t cores = 0;
  /// Alone, it means all cores of these nodes.
  std::int64_t nodes = 0;
  std::int64_t cores_per_node = 0;
  /// No other job shares the nodes, so all their cores are paid for.
  bool whole_nodes = false;
  /// A process cannot span nodes, so a node's cores are used in multiples of this.
  std::int64_t cores_per_process = 0;

  bool operator==(const Amount&) const = default;
};

/// One way to run a kernel: this amount on any of these nodes, which perform alike. No choices means anywhere.
struct Alternative {
  std::vector<NodeChoice> choices;
  Amount amount;

  bool operator==(const Alternative&) const = default;
};

/// A program with nodes of its own. Its helpers run on its cores.
struct Kernel {
  std::string id;
  std::vector<std::string> helpers;
  std::vector<Alternative> alternatives;

  bool operator==(const Kernel&) const = default;
};

/// Kernels that stay on one site.
struct Group {
  std::vector<Kernel> kernels;

  bool operator==(const Group&) const = default;
};

/// One way to run a task. All its kernels run at the same time. A time or energy of zero is unknown.
struct Plan {
  std::string id;
  std::vector<Group> groups;
  Seconds time{};
  /// For whole nodes.
  Energy energy;
  /// Breaks ties; higher is better.
  double preference = 0;
  /// The plan stands for an ordinary job that names no nodes. It is ranked once for each node type, and `time` is only
  /// its limit, which the application's recorded run times replace.
  bool open = false;
  /// The part of `time` that is a safety margin, in which nothing runs and nothing is paid for.
  Seconds margin{};

  bool operator==(const Plan&) const = default;
};

struct Criterion {
  double weight = 0;
  /// In seconds, joules or core-hours.
  std::optional<double> limit;

  bool operator==(const Criterion&) const = default;
};

struct Objective {
  /// To completion: wait, input transfer and run.
  Criterion time{.weight = 1};
  Criterion energy;
  Criterion core_hours;
  /// Of the run alone.
  std::optional<Seconds> run_limit;

  bool operator==(const Objective&) const = default;
};

struct Reservation {
  /// Empty stands for any.
  std::string site;
  std::string name;

  bool operator==(const Reservation&) const = default;
};

struct Task {
  std::string id;
  std::vector<Plan> plans;
  Objective objective;
  std::vector<Reservation> reservations;
  /// If there are any, no other site or partition may be used.
  std::vector<std::string> sites;
  std::vector<std::string> partitions;
  std::vector<std::string> excluded_sites;
  /// What must be copied to a site before the task can start there.
  double input_bytes = 0;

  bool operator==(const Task&) const = default;
};

}  // namespace ecos::criteria
