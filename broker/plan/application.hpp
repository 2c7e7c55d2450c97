#pragma once

#include <algorithm>
#include <map>

#include "ecos/broker/jobs/job.hpp"
#include "ecos/broker/plan/expression.hpp"
#include "ecos/broker/plan/scaling.hpp"

// What the planner is to plan, from ComPat's files or an sbatch script.
namespace ecos::broker {

/// The names of a site and a node type.
using TypeKey = std::pair<std::string, std::string>;

struct ModelKernel {
  std::string id;
  /// A helper runs on another kernel's cores.
  bool helper = false;
  /// In rising order: cores, or with `counts_nodes` whole nodes.
  std::vector<std::int64_t> counts{1};
  bool counts_nodes = false;
  /// Where it can run; anywhere if there are none.
  std::vector<criteria::NodeChoice> places;
  /// How many iterations a measured run has, and the run that is planned.
  double measured_iterations = 1;
  double iterations = 1;
  std::map<TypeKey, std::vector<ScalingPoint>> measured;
  /// The measurements are of whole runs, whose iterations are not known.
  bool ordinary_runs = false;
  /// How a script lays out its processes.
  KernelLaunch launch;
  /// A shell script for a short run of this kernel alone, and the files that it needs.
  std::string benchmark_script;
  std::vector<std::string> benchmark_files;

  /// What to ask for to run on this many cores.
  criteria::Amount amount(std::int64_t cores, std::int64_t node_cores) const {
    if (!counts_nodes) return {.cores = cores};
    const std::int64_t per_node = launch.processes_per_node * std::max<std::int64_t>(launch.cores_per_process, 1);
    return {.nodes = cores / node_cores, .cores_per_node = per_node, .whole_nodes = true};
  }
};

struct ModelTask {
  std::string id;
  /// The first is no helper.
  std::vector<ModelKernel> kernels;
  /// The task's time from those of its kernels.
  Expression time;
  std::int64_t least_cores = 1;
  std::int64_t most_cores = 1'000'000;
  /// The <task> element of the job file to write, without its plans.
  std::string xml;
  /// The sites and partitions that it may use.
  criteria::Task limits;
  /// Heterogeneous Multiscale Computing: the last kernel is a micro model that runs many times, as tasks of a pilot.
  bool piloted = false;

  const ModelKernel& micro() const {
    return *std::ranges::find(kernels.rbegin(), kernels.rend(), false, &ModelKernel::helper);
  }
  /// The cores of the other kernels, which the macro model holds throughout.
  std::int64_t macro_cores() const;
};

struct Application {
  std::string name;
  std::string account;
  std::vector<ModelTask> tasks;
  /// Set if it came from a script.
  std::optional<Job> script;
};

struct ApplicationFiles {
  std::string path;
  /// For a multiscale.xml; matrix.xml and, if there is one, measurements.xml beside it by default.
  std::optional<std::string> matrix;
  std::optional<std::string> measurements;
  /// For a script, in place of its --nodes: "4,8,16", "1-64" or "2**x:3-8".
  std::optional<std::string> cores;
};

Result<Application> load_application(const ApplicationFiles& files);

// The parts of load_application.
Result<Application> read_multiscale(std::string_view bytes, const ApplicationFiles& files);
Result<> read_measurements(const std::string& path, Application& application);
/// `location` as a job file anywhere can name it, if it is a path from the folder of `file`.
std::string absolute_location(const std::string& file, const std::string& location);

}  // namespace ecos::broker
