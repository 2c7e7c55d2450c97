#include "ecos/broker/pilot/files/journal.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "ecos/base/hash.hpp"

namespace ecos::broker {
namespace {

constexpr int pilot_journal_version = 1;

std::uint64_t work_digest(const PilotJob& job, std::int64_t iteration) {
  return stable_hash(job.task_name(iteration) + '\n' + job.value_at(iteration), job.digest);
}

}  // namespace

Result<> PilotJournal::take_line(std::string_view line, std::size_t number) {
  const Json entry = parse_json(line);
  // A crash may have cut off a line, and then that task runs again.
  if (!entry.is_object()) return {};
  const auto text = [&](const char* key) {
    return entry.contains(key) && entry[key].is_string() ? entry[key].get<std::string>() : "";
  };
  if (entry.contains("version") && entry["version"] > pilot_journal_version)
    return fail("line {}: a newer ecos-broker wrote this; use that", number);
  if (entry.contains("format")) ++runs_;
  if (entry.contains("added")) additions_.push_back({*adders_.insert(text("by")).first, text("added"), runs_});
  const auto number_of_state = std::ranges::find(task_state_names.list, text("state")) - task_state_names.list.begin();
  if (number_of_state == std::ssize(task_state_names.list) || !entry.value("work", Json()).is_number_unsigned())
    return {};
  const auto state = static_cast<TaskState>(number_of_state);
  const std::string task = text("task");
  steps_.erase(task);
  if (state == TaskState::executing && !text("step").empty()) steps_[task] = text("step");
  outcomes_.erase(stable_hash(task));
  if (state != TaskState::succeed && state != TaskState::canceled) return {};
  outcomes_[stable_hash(task)] = {entry["work"].get<std::uint64_t>(), state};
  if (adders_.contains(task))
    std::erase_if(additions_, [&](const Addition& each) { return each.adder == task && each.run < runs_; });
  return {};
}

Result<PilotJournal> PilotJournal::read(const std::string& folder) {
  PilotJournal journal;
  journal.path_ = folder + "/journal";
  if (!exists(journal.path_)) return journal;
  ECOS_TRY(at(
      printable(journal.path_),
      for_each_line(ECOS_TRY(open_file(journal.path_, O_RDONLY)), 2 * largest_request_file,
                    [&](std::string_view line, std::size_t number, bool) { return journal.take_line(line, number); })));
  return journal;
}

Result<PilotJournal> PilotJournal::open(const std::string& folder, bool afresh) {
  ECOS_TRY(make_directories(folder, 0700));
  Fd file = ECOS_TRY(open_file(folder + "/journal", O_RDWR | O_CREAT | O_APPEND, 0600));
  // Some cluster file systems have no locks, which must not stop a pilot.
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return fail("{}: another pilot is at work there; wait for it, or choose another folder with --state",
                printable(folder));
  PilotJournal journal = ECOS_TRY(read(folder));
  if (afresh) {
    journal.outcomes_.clear();
    journal.additions_.clear();
    if (::ftruncate(file.get(), 0) != 0) return fail("cannot empty {}: {}", printable(journal.path_), errno_text());
  }
  if (::lseek(file.get(), 0, SEEK_END) > 0) write_all(file.get(), "\n");
  journal.file_ = std::move(file);
  ECOS_TRY(journal.append({{"format", "ecos-pilot"}, {"version", pilot_journal_version}}));
  return journal;
}

std::optional<TaskState> PilotJournal::outcome(const PilotJob& job, std::int64_t iteration) const {
  const auto found = outcomes_.empty() ? outcomes_.end() : outcomes_.find(stable_hash(job.task_name(iteration)));
  const bool stands = found != outcomes_.end() && found->second.first == work_digest(job, iteration) &&
                      (found->second.second == TaskState::succeed || !job.added_anew);
  return stands ? std::optional(found->second.second) : std::nullopt;
}

std::optional<PilotJournal::Addition> PilotJournal::take_addition(const std::function<bool(const Addition&)>& test) {
  const auto found = std::ranges::find_if(additions_, test);
  if (found == additions_.end()) return std::nullopt;
  Addition addition = std::move(*found);
  additions_.erase(found);
  return addition;
}

Words PilotJournal::stray_steps() const {
  Words steps;
  for (const auto& [task, step] : steps_) steps.push_back(step);
  return steps;
}

Result<> PilotJournal::note(const TaskGraph& graph, TaskIndex index, std::int64_t slurm_job) const {
  const PilotTask& task = graph.tasks[index];
  Json entry{{"task", graph.name_of(index)},
             {"state", task_state_names.of(task.state)},
             {"work", work_digest(graph.job_of(index), graph.iteration_of(index))}};
  if (task.step) entry["step"] = fmt::format("{}.{}", slurm_job, *task.step);
  return append(entry);
}

Result<> PilotJournal::withdraw_outcome(const TaskGraph& graph, TaskIndex index) const {
  const bool stands = file_ && !outcomes_.empty() && outcomes_.contains(stable_hash(graph.name_of(index)));
  return stands ? note(graph, index, 0) : Result<>();
}

Result<> PilotJournal::append(const Json& entry) const {
  if (write_all(file_.get(), to_text(entry) + '\n')) return {};
  return fail("cannot write {}: {}", printable(path_), errno_text());
}

}  // namespace ecos::broker
