// The directives of PBS and LSF that sbatch obeys, as far as they tell a job's name, size and place.
#include <algorithm>
#include <map>

#include "ecos/base/parse.hpp"
#include "ecos/broker/slurm/sbatch/script.hpp"

namespace ecos::broker::slurm {
namespace {

/// "4:ppn=32" or "2:ppn=8+node7". A name is one node.
void add_pbs_nodes(std::string_view list, Options& options) {
  std::int64_t nodes = 0;
  std::int64_t tasks = 0;
  for (const std::string_view part : split(list, '+')) {
    const std::int64_t count =
        std::clamp<std::int64_t>(to_integer(part.substr(0, part.find(':'))).value_or(1), 0, INT32_MAX);
    nodes += count;
    for (const std::string_view property : split(part, ':')) {
      if (property.starts_with("ppn="))
        tasks += count * std::clamp<std::int64_t>(to_integer(property.substr(4)).value_or(0), 0, 1'000'000);
    }
  }
  options.push_back({"nodes", std::to_string(nodes)});
  if (tasks > 0) options.push_back({"ntasks", std::to_string(tasks)});
}

void add_pbs_resources(std::string_view list, Options& options, Words& demands) {
  std::map<std::string_view, std::string> given;
  for (const std::string_view resource : words(list, ",")) {
    for (const std::string_view part : resource.starts_with("select=") ? split(resource, ':') : std::vector{resource})
      given[part.substr(0, part.find('='))] = part.substr(part.find('=') + 1);
  }
  const std::map<std::string_view, const char*> alike{{"walltime", "time"},         {"select", "nodes"},
                                                      {"ncpus", "mincpus"},         {"mpiprocs", "ntasks-per-node"},
                                                      {"mppwidth", "ntasks"},       {"mppnppn", "ntasks-per-node"},
                                                      {"mppdepth", "cpus-per-task"}};
  for (const auto& [name, value] : given) {
    if (name == "nodes") add_pbs_nodes(value, options);
    if (alike.contains(name)) options.push_back({alike.at(name), value});
    if (name != "nodes" && !alike.contains(name)) demands.push_back(fmt::format("#PBS -l {}", name));
  }
  const std::int64_t cpus = to_integer(given["ncpus"]).value_or(0);
  const std::int64_t tasks = to_integer(given["mpiprocs"]).value_or(0);
  if (tasks > 0 && cpus > tasks && cpus % tasks == 0)
    options.push_back({"cpus-per-task", std::to_string(cpus / tasks)});
}

}  // namespace

Result<Options> translate_directive(std::string_view line, std::size_t number, Words& demands) {
  const bool pbs = line.starts_with("#PBS");
  using Letters = std::map<char, const char*>;
  const Letters alike =
      pbs ? Letters{{'N', "job-name"}, {'q', "partition"}, {'A', "account"}, {'t', "array"}, {'J', "array"}}
          : Letters{{'J', "job-name"}, {'q', "partition"}, {'n', "ntasks"}, {'W', "time"}};
  const Words all = ECOS_TRY(directive_words(line.substr(line.find(' '))));
  Options options;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].size() < 2 || all[i][0] != '-') continue;
    const char letter = all[i][1];
    std::string value = all[i].size() == 2 && i + 1 < all.size() ? all[i + 1] : all[i].substr(2);
    // LSF's time is [hours:]minutes, and of "least,most" tasks sbatch takes the most.
    if (!pbs && letter == 'W' && value.find(':') != std::string::npos) value += ":00";
    if (!pbs && letter == 'n') value.erase(0, value.find(',') + 1);
    if (alike.contains(letter)) options.push_back({alike.at(letter), value});
    if (pbs && letter == 'l') add_pbs_resources(value, options, demands);
    if (!pbs && letter == 'x') options.push_back({"exclusive"});
    if (!pbs && (letter == 'm' || letter == 'M')) demands.push_back(fmt::format("#BSUB -{}", letter));
  }
  for (Option& option : options) option.line = number;
  return options;
}

}  // namespace ecos::broker::slurm
