#include "ecos/broker/plan/application.hpp"

#include <algorithm>
#include <filesystem>

#include "ecos/base/parse.hpp"
#include "ecos/broker/jobs/xml.hpp"
#include "ecos/files/files.hpp"

namespace ecos::broker {
namespace {

Result<std::vector<std::int64_t>> parse_core_list(std::string_view text) {
  constexpr std::int64_t most = 1'000'000;
  const std::size_t colon = text.find(':');
  const std::string_view formula = colon == std::string_view::npos ? "x" : text.substr(0, colon);
  std::set<std::int64_t> counts;
  for (const std::string_view part : split(text.substr(colon + 1), ',')) {
    const std::size_t dash = part.find('-');
    const auto low = ECOS_TRY(parse_integer(trim(part.substr(0, dash)), 0, most));
    const auto high = ECOS_TRY(parse_integer(trim(part.substr(dash + 1)), 0, most));
    for (const std::int64_t cores : ECOS_TRY(core_counts(formula, low, high, most))) counts.insert(cores);
  }
  return std::vector(counts.begin(), counts.end());
}

Result<Application> application_of_script(Job job, const ApplicationFiles& files) {
  if (job.format != JobFormat::sbatch || job.tasks.size() != 1 || job.tasks[0].launches.size() != 1) {
    return bad_input("{}: plan takes a multiscale.xml, or an sbatch script without hetjob", printable(files.path));
  }
  const JobTask& task = job.tasks[0];
  const KernelLaunch& launch = task.launches[0];
  ModelKernel kernel{.id = "job", .counts = launch.node_counts, .counts_nodes = true};
  if (files.cores) {
    kernel = {.id = "job", .counts = ECOS_TRY(at("--cores", parse_core_list(*files.cores)))};
  } else if (kernel.counts.empty()) {
    return bad_input("{}: it gives no range of sizes; add one such as #SBATCH --nodes=1-8, or give --cores",
                     printable(files.path));
  }
  kernel.launch = launch;
  const std::string xml = fmt::format(
      R"(<task taskId="{}"><execution><executable><execFile><file name="job.sh"><location type="URL">{}</location></file></execFile></executable></execution></task>)",
      xml_escape(task.request.id), xml_escape(std::filesystem::absolute(files.path).string()));
  ModelTask model{.id = task.request.id,
                  .kernels = {kernel},
                  .time = ECOS_TRY(Expression::parse("job", {"job"})),
                  .xml = xml,
                  .limits = task.request};
  return Application{task.application, task.account, {std::move(model)}, job};
}

Result<> read_profiles(const XmlFile& file, pugi::xml_node instance, ModelKernel& kernel) {
  const auto number = [&](pugi::xml_node node, double least) {
    return file.at(node, parse_number(xml_text(node), least, 1e18));
  };
  const pugi::xml_node benchmark = instance.child("benchmark");
  if (const pugi::xml_node iterations = benchmark.child("iterations"); !iterations.empty()) {
    kernel.iterations = kernel.measured_iterations = ECOS_TRY(number(iterations, 1e-9));
  }
  kernel.benchmark_script = xml_text(benchmark.child("script"));
  for (const pugi::xml_node input : benchmark.children("file")) kernel.benchmark_files.push_back(xml_text(input));
  for (const pugi::xml_node site : instance.children("resources")) {
    for (const pugi::xml_node type : site.children("nodeType")) {
      const TypeKey key(ECOS_TRY(file.required(site, "name")), ECOS_TRY(file.required(type, "name")));
      for (const pugi::xml_node profile : type.children("profile")) {
        const pugi::xml_node cores = profile.child("coreCount");
        if (cores.empty() || profile.child("runTime").empty())
          return file.refuse(profile, "it needs a coreCount and a runTime; add them");
        const double energy =
            xml_text(profile.child("energy")).empty() ? 0 : ECOS_TRY(number(profile.child("energy"), 0));
        kernel.measured[key].push_back({ECOS_TRY(file.at(cores, parse_integer(xml_text(cores), 1, 1'000'000'000))),
                                        Seconds(ECOS_TRY(number(profile.child("runTime"), 0))),
                                        energy > 0 ? std::optional(joules(energy)) : std::nullopt});
      }
    }
  }
  return {};
}

}  // namespace

std::string absolute_location(const std::string& file, const std::string& location) {
  if (location.empty() || location.starts_with('/') || location.starts_with('~') ||
      location.find(':') != std::string::npos)
    return location;
  return (std::filesystem::absolute(file).parent_path() / location).string();
}

Result<> read_measurements(const std::string& path, Application& application) {
  const XmlFile file = ECOS_TRY(XmlFile::load(path, "performance"));
  for (const pugi::xml_node instance : file.root().children("instance")) {
    const std::string id = ECOS_TRY(file.required(instance, "id"));
    for (ModelTask& task : application.tasks) {
      const auto kernel = std::ranges::find(task.kernels, id, &ModelKernel::id);
      if (kernel == task.kernels.end()) continue;
      ECOS_TRY(read_profiles(file, instance, *kernel));
      for (std::string& input : kernel->benchmark_files) input = absolute_location(path, input);
    }
  }
  return {};
}

Result<Application> load_application(const ApplicationFiles& files) {
  const std::string bytes = ECOS_TRY(as_input(read_file(files.path, largest_job_file)));
  const bool multiscale = trim(plain_text(bytes).value_or("")).starts_with('<');
  if (multiscale && files.cores)
    return bad_input("--cores is for an sbatch script; matrix.xml has a multiscale application's");
  Application application = ECOS_TRY(multiscale ? read_multiscale(bytes, files)
                                                : application_of_script(ECOS_TRY(load_job(files.path)), files));
  const std::string beside = absolute_location(files.path, "measurements.xml");
  if (files.measurements || (multiscale && exists(beside)))
    ECOS_TRY(read_measurements(files.measurements.value_or(beside), application));
  return application;
}

}  // namespace ecos::broker
