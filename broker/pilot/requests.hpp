#pragma once

#include "ecos/broker/shell/shell.hpp"

// QCG-PilotJob's request file. All text is the user's, and its variables are not yet replaced.
namespace ecos::broker {

constexpr std::size_t largest_request_file = 64U << 20U;
constexpr std::int64_t most_pilot_tasks = 1'000'000;

struct CountRange {
  std::int64_t least = 1;
  std::int64_t most = 1;

  auto operator<=>(const CountRange&) const = default;
};

struct TaskShape {
  /// On each node, where those are given.
  CountRange cores;
  std::optional<CountRange> nodes;
  /// The program starts once for each core, as MPI's ranks do.
  bool ranks = false;
  /// Its cores must be on one node.
  bool threads = false;

  std::int64_t least_cores() const { return cores.least * nodes.value_or(CountRange()).least; }
  std::int64_t most_cores() const { return cores.most * nodes.value_or(CountRange()).most; }
  bool is_fixed() const { return least_cores() == most_cores(); }
  auto operator<=>(const TaskShape&) const = default;
};

struct Execution {
  /// The program and its arguments, unless there is a script.
  Words command;
  std::string script;
  std::vector<std::pair<std::string, std::string>> environment;
  std::string folder;
  std::string input;
  std::string output;
  std::string error;
  Words modules;
  std::string venv;
};

/// One task, or one for each iteration.
struct PilotJob {
  std::string name;
  bool iterates = false;
  std::int64_t first = 0;
  std::int64_t count = 1;
  Words values;
  Execution execution;
  TaskShape shape;
  std::optional<Seconds> limit;
  Words after;
  /// While it runs, no cores are given back.
  bool adds_tasks = false;
  /// A running task has added it, and so wants it even if an earlier run has cancelled it.
  bool added_anew = false;
  /// Of what it runs, and of what its adder did. A finished task is not run again while this stays the same.
  std::uint64_t digest = 0;

  /// "name" or "name:3".
  std::string task_name(std::int64_t iteration) const;
  std::string value_at(std::int64_t iteration) const;
};

/// Reads an array of requests, or of bare jobs. It lists all that is wrong or not supported in one error, and adds to
/// `remarks` what the user should know.
Result<std::vector<PilotJob>> parse_requests(std::string_view bytes, const std::string& name, Words& remarks);

}  // namespace ecos::broker
