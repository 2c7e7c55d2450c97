#pragma once

#include "ecos/broker/plan/planner.hpp"
#include "ecos/broker/ranking/knowledge.hpp"

namespace ecos::broker {

/// How many iterations a run has: of all kernels under the empty name, or of one.
using IterationCounts = std::map<std::string, double>;
/// "300", or "turb=300,equil=10".
Result<IterationCounts> parse_iterations(std::string_view text);

struct PlanOptions {
  ApplicationFiles files;
  std::string sites;
  std::string database = History::default_path();
  PlannerSettings settings;
  IterationCounts iterations;
  IterationCounts measured_iterations;
  std::optional<std::string> xml;
  bool json = false;

  bool benchmark = false;
  Seconds benchmark_limit{1800};
  bool wait = false;
  bool dry_run = false;
};

Result<int> run_plan(const PlanOptions& options);

/// The tag of a kernel's short runs. It holds their length, so that runs of different lengths are never mixed.
std::string benchmark_tag(const Application& application, const ModelKernel& kernel);
/// A job with a task for each short run that is missing; it has none if all are there.
Result<Job> missing_benchmarks(const Application& application, std::span<const criteria::Site> sites,
                               const PlanOptions& options);

}  // namespace ecos::broker
