#include "ecos/broker/plan/plan.hpp"

#include <algorithm>

#include "ecos/base/time.hpp"
#include "ecos/broker/plan/output.hpp"
#include "ecos/broker/submit/submit.hpp"
#include "ecos/files/files.hpp"

namespace ecos::broker {
namespace {

std::vector<ModelKernel*> kernels_of(Application& application) {
  std::vector<ModelKernel*> kernels;
  for (ModelTask& task : application.tasks) {
    for (ModelKernel& kernel : task.kernels) kernels.push_back(&kernel);
  }
  return kernels;
}

Result<> set_iterations(Application& application, const PlanOptions& options) {
  const std::vector<ModelKernel*> kernels = kernels_of(application);
  for (const IterationCounts* counts : {&options.measured_iterations, &options.iterations}) {
    for (const auto& [name, count] : *counts) {
      if (!name.empty() && std::ranges::find(kernels, name, &ModelKernel::id) == kernels.end()) {
        return bad_input("iterations are given for {}, which is no kernel of {}", quote(name),
                         printable(options.files.path));
      }
      for (ModelKernel* kernel : kernels) {
        if (!name.empty() && name != kernel->id) continue;
        kernel->iterations = count;
        if (counts == &options.measured_iterations) kernel->measured_iterations = count;
      }
    }
  }
  return {};
}

/// A run's own count of cores may leave out threads that Slurm counts, so its share of the nodes says more.
ScalingPoint point_of_run(const PastRun& run, const criteria::NodeType& type) {
  const double nodes = static_cast<double>(run.nodes) * run.share.value_or(1);
  ScalingPoint point{run.share ? std::llround(nodes * static_cast<double>(type.cores)) : run.cores, run.elapsed,
                     run.energy};
  if (point.energy && run.scope == criteria::Scope::package) *point.energy += type.platform_power * nodes * run.elapsed;
  return point;
}

/// Where the history has runs on a node type, they replace the file's at the same size.
Result<> add_past_runs(Knowledge& knowledge, const std::string& tag, ModelKernel& kernel) {
  for (const auto& [place, runs] : *ECOS_TRY(knowledge.runs_by_type(tag))) {
    const std::vector<criteria::NodeType>& types = knowledge.state_of(place.first).site.node_types;
    const auto type = std::ranges::find(types, place.second, &criteria::NodeType::name);
    std::vector<ScalingPoint> points;
    for (const PastRun& run : runs) {
      if (type != types.end() && run.succeeded && run.cores > 0 && run.elapsed.count() > 0)
        points.push_back(point_of_run(run, *type));
    }
    if (points.empty()) continue;
    std::vector<ScalingPoint>& known = kernel.measured[place];
    std::erase_if(known, [&](const ScalingPoint& old) {
      return std::ranges::find(points, old.cores, &ScalingPoint::cores) != points.end();
    });
    known.insert(known.end(), points.begin(), points.end());
  }
  return {};
}

Result<> add_history(Knowledge& knowledge, const PlanOptions& options, Application& application) {
  for (ModelKernel* kernel : kernels_of(application)) {
    ECOS_TRY(add_past_runs(knowledge, benchmark_tag(application, *kernel), *kernel));
    // Ordinary runs have another length than benchmarks, so they stand in only where there are none at all.
    if (application.script && kernel->measured.empty() && !options.benchmark && options.iterations.empty() &&
        options.measured_iterations.empty()) {
      ECOS_TRY(add_past_runs(knowledge, application.name, *kernel));
      kernel->ordinary_runs = true;
    }
  }
  return {};
}

/// Returns whether there was anything to submit.
Result<bool> submit_benchmarks(const Application& application, Knowledge& knowledge, const PlanOptions& options) {
  const Job job = ECOS_TRY(missing_benchmarks(application, knowledge.sites(), options));
  if (job.tasks.empty()) return false;
  std::string identity = ECOS_TRY(read_file(options.files.path, largest_job_file));
  for (const JobTask& task : job.tasks)
    identity += fmt::format("\n{} {} {}", task.request.id, task.application, task.program.script);
  const SubmitOptions submission{
      .choice = {.job = options.files.path, .sites = options.sites, .database = options.database},
      .dry_run = options.dry_run,
      // Nothing of an earlier round is queued by now, so what it left missing has failed.
      .again = true,
      .json = options.json};
  Result<std::string> submitted = submit_job(job, identity, knowledge, submission);
  return submitted.map([](const std::string&) { return true; });
}

void warn_of_lost_options(const Job& script, bool by_cores) {
  std::vector<std::string> names;
  const criteria::Task& request = script.tasks.front().request;
  const KernelLaunch& launch = script.tasks.front().launches.front();
  if (launch.processes > 0) names.emplace_back("--ntasks");
  if (!request.reservations.empty()) names.emplace_back("--reservation");
  if (by_cores && launch.processes_per_node > 0) names.emplace_back("--ntasks-per-node");
  if (by_cores && request.plans[0].groups[0].kernels[0].alternatives[0].amount.whole_nodes)
    names.emplace_back("--exclusive");
  if (!script.tasks.front().array.empty()) names.emplace_back("--array");
  if (names.empty()) return;
  fmt::print(stderr,
             "ecos-broker: the plans leave out the script's {}; to keep them, write the best size into the script "
             "and submit that\n",
             printable(join(names, ", ")));
}

Result<int> write_plans(const Application& application, const Knowledge& knowledge, const PlanOptions& options) {
  std::vector<PlannedTask> tasks;
  for (const ModelTask& task : application.tasks)
    tasks.push_back(ECOS_TRY(plan_task(task, knowledge.sites(), options.settings)));
  if (options.xml) {
    ECOS_TRY(write_file(*options.xml, plans_xml(application, tasks, options.settings)));
    if (application.script) warn_of_lost_options(*application.script, options.files.cores.has_value());
  }
  Json json = Json::array();
  std::vector<std::string> tables;
  for (const PlannedTask& task : tasks) {
    json.push_back(plans_json(task, options.settings.margin));
    tables.push_back(plans_table(task, options.settings.margin));
  }
  if (options.json) print_json({{"tasks", json}});
  if (!options.json) fmt::print("{}", join(tables, "\n"));
  return 0;
}

}  // namespace

Result<IterationCounts> parse_iterations(std::string_view text) {
  IterationCounts counts;
  for (const std::string_view part : split(text, ',')) {
    const std::size_t equals = part.find('=');
    counts[equals == std::string_view::npos ? "" : std::string(trim(part.substr(0, equals)))] =
        ECOS_TRY(parse_number(part.substr(equals + 1), 1e-9, 1e15));
  }
  return counts;
}

Result<int> run_plan(const PlanOptions& options) {
  Application unmeasured = ECOS_TRY(load_application(options.files));
  ECOS_TRY(set_iterations(unmeasured, options));
  const std::string benchmarks = unmeasured.name + "-benchmark";
  const std::size_t pending =
      options.dry_run ? 0 : ECOS_TRY(follow_submissions(options.database, benchmarks, options.wait));
  if (pending > 0)
    fmt::print(stderr, "ecos-broker: {} benchmark runs have not ended; --wait waits for them\n", pending);
  if (pending > 0 && options.benchmark) return 0;

  auto knowledge = ECOS_TRY(Knowledge::gather(ECOS_TRY(load_sites(options.sites)), options.database, date_now()));
  Application application = unmeasured;
  ECOS_TRY(add_history(*knowledge, options, application));
  if (options.benchmark && ECOS_TRY(submit_benchmarks(application, *knowledge, options))) {
    if (!options.wait || options.dry_run) return 0;
    ECOS_TRY(follow_submissions(options.database, benchmarks, true));
    knowledge = ECOS_TRY(Knowledge::gather(ECOS_TRY(load_sites(options.sites)), options.database, date_now()));
    application = unmeasured;
    ECOS_TRY(add_history(*knowledge, options, application));
  }
  return write_plans(application, *knowledge, options);
}

}  // namespace ecos::broker
