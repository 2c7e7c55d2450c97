#include "ecos/broker/slurm/sbatch/request.hpp"

#include <algorithm>

#include "ecos/base/parse.hpp"
#include "ecos/broker/slurm/values.hpp"
#include "ecos/protocol/jobs/job_options.hpp"

namespace ecos::broker::slurm {
namespace {

Result<std::int64_t> parse_size(std::string_view text) { return parse_integer(text, 1, 1'000'000'000); }

/// "2k" is 2048.
Result<std::int64_t> node_count(std::string_view text) {
  const std::string lower = lower_case(text);
  if (!lower.ends_with('k') && !lower.ends_with('m')) return parse_size(text);
  const std::int64_t count = ECOS_TRY(parse_size(text.substr(0, text.size() - 1)));
  return parse_size(std::to_string(count * (lower.ends_with('k') ? 1024 : 1024 * 1024)));
}

/// "2", "2-4", "2-8:2" or "2,4,8". After its first sixteen counts, a range goes on by doubling.
Result<std::vector<std::int64_t>> node_counts(std::string_view text) {
  constexpr std::size_t most_ranges = 64;
  const auto ranges = split(text, ',');
  std::vector<std::int64_t> counts;
  for (const std::string_view range : ranges) {
    const auto stepped = split(range, ':');
    const auto ends = split(stepped[0], '-');
    if (ranges.size() > most_ranges || ends.size() > 2 || stepped.size() > ends.size() || ends[0].empty()) {
      return bad_input("{} is not a number of nodes; write it as 2 or 2-4", quote(text));
    }
    const std::int64_t least = ECOS_TRY(node_count(ends.front()));
    const std::int64_t most = ECOS_TRY(node_count(ends.back()));
    const std::int64_t step = stepped.size() == 2 ? ECOS_TRY(parse_size(stepped[1])) : 1;
    if (most < least) return bad_input("{} runs backwards; write the smaller number first", quote(range));
    const std::int64_t steps = (most - least) / step;
    for (std::int64_t i = 0; i < steps; i += i < 16 ? 1 : i) counts.push_back(least + i * step);
    counts.push_back(least + steps * step);
  }
  std::ranges::sort(counts);
  counts.erase(std::ranges::unique(counts).begin(), counts.end());
  return counts;
}

Words listed_names(std::string_view list) {
  const auto names = words(list, ", \t");
  return {names.begin(), names.end()};
}

bool is_among(const Option& option, std::string_view names) {
  const auto all = words(names);
  return std::ranges::find(all, option.name) != all.end();
}

/// False if the option does not give a size.
Result<bool> apply_size(Request& request, const std::string& name, const std::string& value) {
  if (name == "nodes") {
    request.node_counts = ECOS_TRY(node_counts(value));
  } else if (name == "ntasks") {
    request.tasks = ECOS_TRY(node_count(value));
  } else if (name == "ntasks-per-node") {
    request.tasks_per_node = ECOS_TRY(parse_size(value));
  } else if (name == "cpus-per-task") {
    request.cpus_per_task = ECOS_TRY(parse_size(value));
  } else {
    return false;
  }
  return true;
}

}  // namespace

Result<> Request::apply(const Option& option) {
  const std::string value = option.value.value_or("");
  if (ECOS_TRY(apply_size(*this, option.name, value))) {
    size_line = option.line;
  } else if (option.name == "exclusive" && (value.empty() || value == "exclusive")) {
    exclusive = true;
  } else if (option.name == "time") {
    time = ECOS_TRY(parse_time_limit(value));
    // No walltime would mean the partition's default, which is not the same as no limit.
    std::erase_if(others, [](const Option& kept) { return kept.name == "time"; });
    if (time == Seconds(0)) others.push_back(option);
  } else if (option.name == "partition") {
    partitions = listed_names(value);
  } else if (option.name == "clusters") {
    clusters = listed_names(value);
  } else if (option.name == "reservation") {
    reservations = listed_names(value);
  } else if (option.name == "job-name") {
    name = value;
  } else if (option.name == "account") {
    account = value;
  } else if (option.name == "array") {
    array = ECOS_TRY(parse_array(value));
  } else {
    others.push_back(option);
  }
  return {};
}

Words Request::words() const {
  Words list;
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) list.push_back(Option{option, value}.word());
  };
  const auto add_count = [&](const char* option, std::int64_t count) {
    add(option, count > 0 ? std::to_string(count) : "");
  };
  add("clusters", join(clusters, ","));
  add("account", account);
  add("partition", join(partitions, ","));
  add("reservation", join(reservations, ","));
  add_count("nodes", node_counts.empty() ? 0 : node_counts.front());
  add_count("ntasks", tasks);
  add_count("ntasks-per-node", tasks_per_node);
  add_count("cpus-per-task", cpus_per_task);
  if (exclusive) list.emplace_back("--exclusive");
  add("time", time > Seconds(0) ? format_time_limit(*time) : "");
  add("job-name", name);
  add("array", array);
  for (const Option& option : others) list.push_back(option.word());
  return list;
}

bool Request::has(std::string_view option) const { return std::ranges::count(others, option, &Option::name) > 0; }

std::string Request::value_of(std::string_view option) const {
  const auto last = std::ranges::find(others.rbegin(), others.rend(), option, &Option::name);
  return last == others.rend() ? "" : last->value.value_or("");
}

void Request::set(const std::string& option, std::optional<std::string> value) {
  std::erase_if(others, [&](const Option& earlier) { return earlier.name == option; });
  others.push_back({option, std::move(value)});
}

bool Request::counts_tasks_by_parts() const {
  return std::ranges::any_of(others, [](const Option& option) { return option.name.starts_with("ntasks-per-"); });
}

std::optional<Seconds> Request::least_time() const { return shown_duration(value_of("time-min")); }

Words Request::named_nodes() const {
  const std::string list = value_of("nodelist");
  // With a slash, it is a file of names.
  return list.find('/') == std::string::npos ? expand_hosts(list).value_or(Words()) : Words();
}

Words Request::demands() const {
  std::set<std::string> names;
  for (const Option& option : others) {
    const bool family = std::ranges::any_of(std::array{"mem-per-", "gpus", "gres", "tres-per-", "ntasks-per-"},
                                            [&](const char* start) { return option.name.starts_with(start); });
    if (family || is_among(option,
                           "mem tmp constraint qos nodelist nodefile exclude licenses hint threads-per-core "
                           "cores-per-socket sockets-per-node extra-node-info mincpus cpus-per-gpu contiguous "
                           "core-spec thread-spec begin deadline bb bbf"))
      names.insert("--" + option.name);
  }
  if (!reservations.empty()) names.insert("--reservation");
  if (!account.empty()) names.insert("--account");
  return {names.begin(), names.end()};
}

Options Request::clashes() const {
  Options found;
  std::ranges::copy_if(others, std::back_inserter(found),
                       [](const Option& option) { return is_among(option, "wrap wait test-only help usage version"); });
  return found;
}

void Request::keep_to_nodes(const Request& own, const Words& features, const Words& excluded) {
  const std::string wanted = own.value_of("constraint");
  const std::string unwanted = own.value_of("exclude");
  const bool bare_choice = wanted.find('|') != std::string::npos && wanted.find_first_of("[(") == std::string::npos;
  const std::string more = bare_choice ? "&(" + wanted + ')' : '&' + wanted;
  if (!features.empty()) set("constraint", join(features, "&") + (wanted.empty() ? "" : more));
  if (!excluded.empty()) set("exclude", join(excluded, ",") + (unwanted.empty() ? "" : ',' + unwanted));
}

void Request::drop_plugin_options() {
  std::erase_if(others, [](const Option& option) { return option.name.starts_with("ecos"); });
}

void Request::mail_to(const Words& addresses) {
  set("mail-user", join(addresses, ","));
  set("mail-type", "BEGIN,END,FAIL");
}

Words Request::stream_folders() const {
  Words folders;
  for (const char* stream : {"output", "error"}) {
    const std::string pattern = value_of(stream);
    const std::string folder = pattern.substr(0, pattern.rfind('/'));
    const bool plain = folder.find('%') == std::string::npos && folder.find("..") == std::string::npos;
    if (folder != pattern && !pattern.starts_with('/') && plain && !has("chdir")) folders.push_back(folder);
  }
  return folders;
}

void Request::protect_streams(const Request& own, const std::string& folder, bool is_array) {
  if (folder.find('%') == std::string::npos || own.has("chdir")) return;
  for (const std::string stream : {"output", "error", "input"}) {
    std::string pattern = own.value_of(stream);
    if (pattern.empty() && stream == "output") pattern = is_array ? "slurm-%A_%a.out" : "slurm-%j.out";
    if (!pattern.empty() && !pattern.starts_with('/') && pattern != "none")
      set(stream, fmt::format("{}/{}", output_pattern(folder), pattern));
  }
}

std::int64_t least_nodes(const Request& request) {
  const std::int64_t asked = request.node_counts.empty() ? 1 : request.node_counts.front();
  return request.tasks > 0 ? std::min(asked, request.tasks) : asked;
}

std::int64_t least_cpus(const Request& request, std::int64_t nodes, const Node& node, const Settings& settings) {
  const std::int64_t each = std::max<std::int64_t>(request.cpus_per_task, 1);
  const std::int64_t tasks =
      request.tasks > 0 ? request.tasks : nodes * std::max<std::int64_t>(request.tasks_per_node, 1);
  if (request.overcommits()) return nodes;
  const std::string hint = request.value_of("hint");
  const bool whole_cores =
      hint == "nomultithread" || hint == "memory_bound" || request.value_of("threads-per-core") == "1";
  const bool core_each =
      request.value_of("ntasks-per-core") == "1" || (settings.one_task_per_core && !request.has("ntasks-per-core"));
  const std::int64_t threads = node.threads_per_core;
  return tasks * (whole_cores ? each * threads : std::max(each, core_each ? threads : 1));
}

Words sbatch_command(std::vector<Request> components, bool has_plugin, const Options& in_script) {
  Words front;
  for (const JobOptionSyntax& syntax : has_plugin ? std::span<const JobOptionSyntax>() : job_option_syntax()) {
    const auto is_it = [&](const Option& option) { return option.name == syntax.flag; };
    std::optional<std::string> value;
    for (const Options* options : {&in_script, &std::as_const(components.front().others)}) {
      for (const Option& option : *options) value = is_it(option) ? option.value.value_or("on") : value;
    }
    if (value) front.push_back(fmt::format("{}={}", syntax.variable, *value));
  }
  Words command = front;
  if (!front.empty()) command.insert(command.begin(), "env");
  command.insert(command.end(), {"sbatch", "--parsable"});
  for (Request& component : components) {
    if (!has_plugin) component.drop_plugin_options();
    if (&component != components.data()) command.emplace_back(":");
    std::ranges::move(component.words(), std::back_inserter(command));
  }
  return command;
}

}  // namespace ecos::broker::slurm
