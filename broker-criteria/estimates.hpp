#pragma once

#include <functional>

#include "ecos/broker-criteria/site.hpp"

// What the caller knows beyond the sites. The ranking asks through these functions, and does no I/O of its own.
namespace ecos::criteria {

/// Nodes of one type, as a job would ask a site for them.
struct Request {
  const Site& site;
  const NodeType& type;
  std::int64_t nodes = 0;
  std::int64_t cores = 0;
  /// The job's time limit; zero if it is unknown.
  Seconds limit{};
  bool whole_nodes = false;
};

struct WaitEstimate {
  Seconds median{};
  std::optional<Seconds> p90;
  std::string source;

  bool operator==(const WaitEstimate&) const = default;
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
  /// Without this function, or where it gives nothing, the site's usual wait counts.
  std::function<std::optional<WaitEstimate>(const Request&)> wait;
  std::function<Recorded(const Request&)> recorded;
};

}  // namespace ecos::criteria
