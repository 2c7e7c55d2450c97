#include "ecos/broker/pilot/requests.hpp"

#include <algorithm>

#include "ecos/base/duration.hpp"
#include "ecos/base/hash.hpp"
#include "ecos/base/json.hpp"
#include "ecos/base/text.hpp"

namespace ecos::broker {
namespace {

constexpr std::int64_t most_task_cores = 10'000'000;
/// A task's command is one argument of a shell.
constexpr std::size_t largest_execution = 100'000;
constexpr std::size_t most_listed_faults = 50;

/// Reads one object, and notes each fault with its place.
struct Keys {
  const Json& object;
  std::string place;
  Words& faults;

  void refuse(std::string_view key, std::string_view why) const {
    if (faults.size() < most_listed_faults) faults.push_back(fmt::format("{}{}: {}", place, printable(key), why));
  }
  const Json* find(const char* key) const {
    const auto found = object.is_object() ? object.find(key) : object.end();
    return found == object.end() || found->is_null() ? nullptr : &*found;
  }
  void allow(std::string_view list) const {
    const auto listed = words(list);
    const Words known(listed.begin(), listed.end());
    for (const auto& item : object.items()) {
      if (!object.is_object() || item.value().is_null() || std::ranges::count(known, item.key()) > 0) continue;
      const auto meant = closest(item.key(), known);
      refuse(item.key(), meant ? "is not supported; did you mean " + *meant + '?' : "is not supported; remove it");
    }
  }
  Keys inner(const char* key, std::string_view allowed) const {
    static const Json none;
    const Json* found = find(key);
    if (found != nullptr && !found->is_object()) refuse(key, "must be an object, in { }");
    Keys keys{found != nullptr && found->is_object() ? *found : none, fmt::format("{}{}.", place, key), faults};
    if (!allowed.empty()) keys.allow(allowed);
    return keys;
  }
  std::string as_text(std::string_view key, const Json& value) const {
    if (value.is_structured()) refuse(key, "must be text or a number");
    std::string text = value.is_string() ? value.get<std::string>() : to_text(value);
    if (text.find('\0') != std::string::npos) refuse(key, "holds a NUL character; remove it");
    return text;
  }
  std::string text(const char* key) const { return find(key) == nullptr ? "" : as_text(key, *find(key)); }
  /// A single value is a list of one.
  Words list(const char* key) const {
    Words all;
    const Json* found = find(key);
    if (found != nullptr && !found->is_array()) return {as_text(key, *found)};
    for (std::size_t i = 0; found != nullptr && i < found->size(); ++i) all.push_back(as_text(key, (*found)[i]));
    return all;
  }
  std::optional<std::int64_t> count(const char* key, std::int64_t least, std::int64_t most) const {
    const Json* found = find(key);
    if (found == nullptr) return std::nullopt;
    const double value = found->is_number() ? found->get<double>() : NAN;
    if (value >= static_cast<double>(least) && value <= static_cast<double>(most) && value == std::floor(value))
      return std::llround(value);
    refuse(key, fmt::format("{} is not a whole number from {} to {}", printable(to_text(*found).substr(0, 40)), least,
                            most));
    return least;
  }
};

std::optional<CountRange> read_range(const Keys& resources, const char* key) {
  const Json* found = resources.find(key);
  if (found == nullptr) return std::nullopt;
  const Keys keys = found->is_object() ? resources.inner(key, "exact min max") : resources;
  if (const auto exact = keys.count(found->is_object() ? "exact" : key, 1, most_task_cores)) {
    if (found->is_object() && (keys.find("min") != nullptr || keys.find("max") != nullptr))
      resources.refuse(key, "has exact beside min or max; keep one");
    return CountRange{*exact, *exact};
  }
  const CountRange range{keys.count("min", 1, most_task_cores).value_or(1),
                         keys.count("max", 1, most_task_cores).value_or(most_task_cores)};
  if (found->empty()) resources.refuse(key, "is empty; give exact, or min and max");
  if (range.least > range.most) resources.refuse(key, "min lies above max; swap them");
  return range;
}

void read_iteration(const Keys& keys, PilotJob& job) {
  if (keys.find("iteration") == nullptr) return;
  const Keys loop = keys.inner("iteration", "start stop values");
  job.iterates = true;
  job.values = loop.list("values");
  job.first = loop.count("start", 0, 1'000'000'000'000).value_or(0);
  const auto stop = loop.count("stop", 0, 1'000'000'000'000);
  job.count = stop ? *stop - job.first : std::ssize(job.values);
  if (!job.values.empty() && (stop || job.first != 0))
    keys.refuse("iteration", "has values beside start or stop; keep one");
  if (job.count < 1 || job.count > most_pilot_tasks)
    keys.refuse("iteration", fmt::format(R"(must give 1 to {} tasks; write {{"stop": 10}} or {{"values": ["a", "b"]}})",
                                         most_pilot_tasks));
}

void read_execution(const Keys& job_keys, PilotJob& job) {
  const Keys keys = job_keys.inner("execution", "exec args script env wd stdin stdout stderr modules venv model");
  Execution& execution = job.execution = {keys.list("args"),   keys.text("script"),  {},
                                          keys.text("wd"),     keys.text("stdin"),   keys.text("stdout"),
                                          keys.text("stderr"), keys.list("modules"), keys.text("venv")};
  const std::string program = keys.text("exec");
  if (program.empty() == execution.script.empty()) job_keys.refuse("execution", "needs either exec or script");
  if (!execution.script.empty() && !execution.command.empty())
    keys.refuse("args", "is only for exec; put them into the script");
  if (!program.empty()) execution.command.insert(execution.command.begin(), program);
  const Keys variables = keys.inner("env", "");
  for (const auto& item : variables.object.items()) {
    if (!is_shell_name(item.key())) variables.refuse(item.key(), "is no name of a variable; use letters, digits and _");
    execution.environment.emplace_back(item.key(), variables.as_text(item.key(), item.value()));
  }
  const std::string model = lower_case(keys.text("model"));
  job.shape.ranks = model == "srunmpi" || model == "openmpi" || model == "intelmpi";
  job.shape.threads = model == "threads";
  if (!job.shape.ranks && !job.shape.threads && !model.empty() && model != "default")
    keys.refuse("model", quote(model) + " is not supported; use default, threads, srunmpi, openmpi or intelmpi");
  const std::string written = to_text(keys.object);
  if (written.size() > largest_execution)
    job_keys.refuse("execution", "is over the limit of 100 kB; put the script into a file");
  job.digest = stable_hash(written);
}

PilotJob read_pilot_job(const Json& json, std::size_t number, Words& faults, Words& remarks) {
  PilotJob job{.name = Keys{json, "", faults}.text("name")};
  const Keys keys{json, fmt::format("job {}: ", job.name.empty() ? std::to_string(number) : quote(job.name)), faults};
  keys.allow("name iteration execution resources dependencies attributes");
  if (job.name.empty() || job.name.size() > 200 || job.name.find(':') != std::string::npos ||
      printable(job.name) != job.name)
    keys.refuse("name", "must be one line of 1 to 200 bytes, without a colon");
  read_iteration(keys, job);
  read_execution(keys, job);
  const Keys resources = keys.inner("resources", "numCores numNodes wt");
  job.shape.cores = read_range(resources, "numCores").value_or(CountRange());
  job.shape.nodes = read_range(resources, "numNodes");
  if (job.shape.nodes && resources.find("numCores") == nullptr && remarks.size() < most_listed_faults)
    remarks.push_back(keys.place + "numNodes without numCores gets one core on each node");
  if (resources.find("wt") != nullptr) {
    const Result<Seconds> limit = read_duration(resources.text("wt"), Unitless::refused);
    if (!limit || *limit <= Seconds(0) || *limit > Seconds(1e9))
      resources.refuse("wt", limit ? "must be above zero, and below 30 years" : limit.error().message);
    job.limit = limit.value_or(Seconds());
  }
  job.after = keys.inner("dependencies", "after").list("after");
  job.adds_tasks = keys.inner("attributes", "").text("adds_tasks") == "true";
  return job;
}

void check_request(const Json& json, std::size_t number, Words& faults, Words& remarks) {
  const Keys keys{json, fmt::format("request {}: ", number), faults};
  const std::string kind = keys.text("request");
  const auto queries = words("listJobs jobStatus jobInfo resourcesInfo status");
  if (kind == "submit") {
    keys.allow("request jobs");
    if (keys.find("jobs") == nullptr || !keys.find("jobs")->is_array() || !keys.find("jobs")->empty())
      keys.refuse("jobs", "must be a list of jobs, each in { }");
  } else if (std::ranges::count(queries, kind) > 0) {
    remarks.push_back(fmt::format("{}{} is passed over; the table at the end has the states", keys.place, kind));
  } else if (kind != "control" || keys.text("command") != "finishAfterAllTasksDone") {
    const std::string named = kind == "control" ? keys.text("command") : kind;
    keys.refuse(named.empty() ? to_text(json).substr(0, 40) : named,
                "is not supported; use submit, and control with finishAfterAllTasksDone");
  }
}

}  // namespace

std::string PilotJob::task_name(std::int64_t iteration) const {
  return iterates ? fmt::format("{}:{}", name, iteration) : name;
}

std::string PilotJob::value_at(std::int64_t iteration) const {
  return values.empty() ? std::to_string(iteration) : values.at(static_cast<std::size_t>(iteration));
}

Result<std::vector<PilotJob>> parse_requests(std::string_view bytes, const std::string& name, Words& remarks) {
  constexpr int deepest = 32;
  std::string text = ECOS_TRY(at(name, plain_text(bytes)));
  if (trim(text).starts_with('{')) text = '[' + text + ']';
  std::vector<PilotJob> jobs;
  Words faults;
  std::size_t requests = 0;
  bool in_jobs = false;
  // Each job is dropped once it has been read, so that no tree of the whole file is built.
  const auto keep = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > deepest) throw std::invalid_argument("it is nested too deeply");
    if (event == Json::parse_event_t::key && depth == 2) in_jobs = value == "jobs";
    if (event != Json::parse_event_t::object_end || (depth != 1 && (depth != 3 || !in_jobs))) return true;
    if (depth == 1 && (value.contains("request") || !value.contains("name"))) {
      check_request(value, ++requests, faults, remarks);
    } else {
      jobs.push_back(read_pilot_job(value, jobs.size() + 1, faults, remarks));
    }
    return false;
  };
  try {
    const Json rest = Json::parse(text, keep);
    if (!rest.is_array() || !rest.empty())
      faults.emplace_back(R"(it must be a list of requests, such as [{"request": "submit", "jobs": [...]}])");
  } catch (const std::exception& error) {
    const std::string_view why = error.what();
    const bool pasted = why.find_first_of("\xC2\xE2") != std::string_view::npos;
    return bad_input("{}: not valid JSON: {}{}", name, printable(why.substr(why.find(']') + 1, 300)),
                     pasted ? "; look for a no-break space or a curly quote there" : "");
  }
  if (faults.empty()) return jobs;
  for (std::string& fault : faults) fault = fmt::format("{}: {}", name, fault);
  return bad_input("{}", join(faults, "\n"));
}

}  // namespace ecos::broker
