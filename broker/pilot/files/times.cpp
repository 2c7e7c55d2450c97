#include "ecos/broker/pilot/files/times.hpp"

#include <algorithm>
#include <filesystem>

#include "ecos/base/json.hpp"

namespace ecos::broker {
namespace {

constexpr int task_times_version = 1;
constexpr std::size_t most_task_times = 200'000;

}  // namespace

Result<TaskTimes> TaskTimes::open(const std::string& database, const std::string& request_file) {
  TaskTimes times(ECOS_TRY(History::open(database)));
  times.path_ = std::filesystem::absolute(database).parent_path() / "task-times" /
                plain_file_name(std::filesystem::path(request_file).filename().string());
  const Json stored = parse_json(read_file(times.path_, std::size_t{1} << 28U).value_or(""));
  if (!stored.is_object()) return times;
  if (stored.value("version", Json()) > task_times_version)
    return fail("{}: a newer ecos-broker wrote this; use that", printable(times.path_));
  if (stored.contains("tasks"))
    times.taken_ = decode<std::map<std::string, Taken>>(stored["tasks"]).value_or(times.taken_);
  return times;
}

std::optional<TaskTimes::Taken> TaskTimes::from_history(const std::string& name) const {
  if (!history_.knows(name)) return std::nullopt;
  std::vector<PastRun> runs = history_.runs_of(name).value_or(std::vector<PastRun>());
  std::erase_if(runs, [](const PastRun& run) { return !run.succeeded; });
  if (runs.empty()) return std::nullopt;
  std::ranges::sort(runs, {}, &PastRun::elapsed);
  const PastRun& median = runs[runs.size() / 2];
  return Taken(median.elapsed.count(), std::max<std::int64_t>(median.cores, 1));
}

std::optional<Seconds> TaskTimes::expected(const PilotJob& job, std::int64_t iteration) {
  const std::string name = job.task_name(iteration);
  const auto own = taken_.find(name);
  std::optional<Taken> taken = own == taken_.end() ? from_history(name) : own->second;
  if (!taken && job.iterates) {
    if (of_job_.first != job.name) of_job_ = {job.name, from_history(job.name)};
    taken = of_job_.second;
  }
  if (!taken) return std::nullopt;
  const double scale =
      job.shape.is_fixed() ? 1 : static_cast<double>(taken->second) / static_cast<double>(job.shape.least_cores());
  return Seconds(taken->first * scale);
}

Result<> TaskTimes::save(const TaskGraph& graph) {
  if (taken_.size() > most_task_times) taken_.clear();
  bool changed = false;
  for (TaskIndex index = 0; index < graph.tasks.size(); ++index) {
    const PilotTask& task = graph.tasks[index];
    if (task.state != TaskState::succeed || task.inherited) continue;
    taken_[graph.name_of(index)] = {std::round(task.elapsed.count() * 1000) / 1000, task.cores};
    changed = true;
  }
  if (!changed) return {};
  ECOS_TRY(make_directories(std::filesystem::path(path_).parent_path()));
  return replace_file(path_, to_text({{"version", task_times_version}, {"tasks", taken_}}) + '\n', Survive::crash);
}

}  // namespace ecos::broker
