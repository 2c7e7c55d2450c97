#pragma once

#include <functional>

#include "ecos/broker-criteria/site.hpp"
#include "ecos/broker-criteria/task.hpp"

// What the caller knows beyond the sites. The ranking asks through these functions, and does no I/O of its own.
namespace ecos::criteria {

struct WaitEstimate {
  Seconds median{};
  std::optional<Seconds> p90;
  std::string source;

  bool operator==(const WaitEstimate&) const = default;
};

/// Nodes of one type, as a job would ask a site for them.
struct Request {
  const Site& site;
  const NodeType& type;
  std::int64_t nodes = 0;
  std::int64_t cores = 0;
  /// The job's time limit; zero if it is unknown.
  Seconds limit{};
  bool whole_nodes = false;
  /// What it is for. The ranking always gives these three.
  const Plan* plan = nullptr;
  const Kernel* kernel = nullptr;
  const Amount* amount = nullptr;
  /// The wait of the scheduler's verdict.
  std::optional<WaitEstimate> foreseen;
};

/// What a site's scheduler says to a request.
struct Verdict {
  /// Why it does not take the job; empty if it does, or was not asked.
  std::string refusal;
  /// It takes the job, so the ranking does not check whether that fits the node type.
  bool accepted = false;
  /// The node type's `max_time` and `max_nodes` do not hold for this job.
  bool beyond_limits = false;
  /// What the job would get and pay for. Zero leaves a figure to the ranking.
  std::int64_t nodes = 0;
  std::int64_t cores = 0;
  std::int64_t charged = 0;
  std::optional<WaitEstimate> wait;
  /// No estimate of the wait can be shorter.
  Seconds least_wait{};
};

/// What past jobs of the task's application did on a node type.
struct Recorded {
  /// Scaled to a whole busy node.
  std::optional<BusyPower> power;
  /// The usual run time of those that had the request's number of cores.
  std::optional<Seconds> run;
};

struct Estimates {
  /// The date of submission.
  Seconds now{};
  /// Without this function, or where it gives nothing, the verdict's wait counts, or else the site's usual one.
  std::function<std::optional<WaitEstimate>(const Request&)> wait;
  std::function<Recorded(const Request&)> recorded;
  std::function<Verdict(const Request&)> verdict;
};

}  // namespace ecos::criteria
