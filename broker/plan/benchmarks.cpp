#include <algorithm>
#include <filesystem>

#include "ecos/broker/plan/output.hpp"
#include "ecos/broker/plan/plan.hpp"

namespace ecos::broker {
namespace {

/// As many as the report runs on each node type.
constexpr std::size_t benchmark_sizes = 5;

/// A task that runs the kernel alone, without a plan yet.
Result<JobTask> benchmark_program(const Application& application, const PlannedTask& planned, const ModelKernel& kernel,
                                  const std::string& path) {
  JobTask task;
  if (!kernel.benchmark_script.empty()) {
    task.program.script = kernel.benchmark_script + '\n';
    for (const std::string& input : kernel.benchmark_files) {
      task.stage_in.push_back({std::filesystem::path(input).filename(), input, std::filesystem::is_directory(input)});
    }
  } else if (application.script) {
    task = application.script->tasks.front();
    // Each run has its own size, which the script's directives would contradict.
    task.as_written.reset();
  } else if (!planned.task->piloted && std::ranges::count_if(planned.task->kernels, [&](const ModelKernel& each) {
                                         return needs_measuring(*planned.task, each);
                                       }) == 1) {
    task = ECOS_TRY(parse_job(plans_xml(application, {&planned, 1}, {}), path)).tasks.at(0);
    if (!task.parents.empty() || !task.extends.empty()) {
      return bad_input(
          "{} runs after another task, so it cannot be measured alone; give it a benchmark/script in measurements.xml",
          quote(kernel.id));
    }
  } else {
    return bad_input(
        "{} runs beside other kernels, so it cannot be measured alone; give it a benchmark/script in measurements.xml",
        quote(kernel.id));
  }
  // One replica is enough, and a short run's results must not replace real ones.
  for (SweepParameter& parameter : task.sweep) {
    if (parameter.loop) parameter.loop->end = parameter.loop->start;
    parameter.values.resize(std::min<std::size_t>(parameter.values.size(), 1));
  }
  task.array.clear();
  task.stage_out.clear();
  task.account = application.account;
  task.application = benchmark_tag(application, kernel);
  task.program.environment.push_back({"ECOS_ITERATIONS", fmt::format("{}", kernel.measured_iterations)});
  std::erase_if(task.program.environment, [](const JobVariable& variable) { return variable.name == "ECOS_TAG"; });
  task.launches.resize(1);
  KernelLaunch& launch = task.launches.front();
  launch = {.kernel = kernel.id,
            .cores_per_process = launch.cores_per_process,
            .process_per = launch.process_per,
            .options = launch.options};
  return task;
}

std::vector<std::int64_t> missing_counts(const ModelTask& task, const ModelKernel& kernel, const criteria::Site& site,
                                         const criteria::NodeType& type) {
  // What has been measured must not shift the choice, or each round would find new sizes missing.
  ModelKernel unmeasured = kernel;
  unmeasured.measured.clear();
  std::vector<std::int64_t> counts = spread_counts(counts_on(task, unmeasured, site, type), benchmark_sizes);
  const auto measured = kernel.measured.find({site.name, type.name});
  if (measured == kernel.measured.end()) return counts;
  const ScalingCurve curve(measured->second);
  std::erase_if(counts, [&](std::int64_t cores) {
    return std::ranges::any_of(curve.points(), [&](const ScalingPoint& point) {
      return std::abs(std::log(static_cast<double>(point.cores) / static_cast<double>(cores))) < 0.2;
    });
  });
  return counts;
}

Result<> add_benchmarks(const Application& application, const ModelTask& task, const ModelKernel& kernel,
                        std::span<const criteria::Site> sites, const PlanOptions& options, Job& job) {
  std::optional<JobTask> program;
  for (const criteria::Site& site : sites) {
    for (const criteria::NodeType& type : site.node_types) {
      if (!task_can_use(task, site, type)) continue;
      for (const std::int64_t cores : missing_counts(task, kernel, site, type)) {
        const PlannedTask planned{&task, {{{site.name, type.name}, {cores}, options.benchmark_limit}}};
        if (!program) program = ECOS_TRY(benchmark_program(application, planned, kernel, options.files.path));
        JobTask& run = job.tasks.emplace_back(*program);
        run.walltime = std::min(options.benchmark_limit, type.max_time.value_or(options.benchmark_limit));
        const criteria::Kernel alone{kernel.id, {}, {{{{site.name, type.name}}, kernel.amount(cores, type.cores)}}};
        run.request = {fmt::format("{}-{}-{}-{}", kernel.id, site.name, type.name, cores),
                       {{"benchmark", {{{alone}}}, *run.walltime}}};
      }
    }
  }
  return {};
}

}  // namespace

std::string benchmark_tag(const Application& application, const ModelKernel& kernel) {
  return fmt::format("{}{}:benchmark:{}", application.name, application.script ? "" : '.' + kernel.id,
                     kernel.measured_iterations);
}

Result<Job> missing_benchmarks(const Application& application, std::span<const criteria::Site> sites,
                               const PlanOptions& options) {
  Job job{options.files.path,
          application.name + "-benchmark",
          {},
          application.script ? JobFormat::sbatch : JobFormat::qcg_xml};
  for (const ModelTask& task : application.tasks) {
    for (const ModelKernel& kernel : task.kernels) {
      if (needs_measuring(task, kernel)) ECOS_TRY(add_benchmarks(application, task, kernel, sites, options, job));
    }
  }
  return job;
}

}  // namespace ecos::broker
