#include "ecos/ecosd/jobs/processes.hpp"

#include <algorithm>
#include <csignal>

#include "ecos/files/files.hpp"

namespace ecos {
namespace {

constexpr std::size_t most_processes = 4096;

std::string kernel_text(const std::string& path) { return read_file(path, 1U << 16U).value_or(""); }

void add_children(const std::string& root, const std::string& pid, std::vector<std::string>& to) {
  const std::string threads = fmt::format("{}/proc/{}/task", root, pid);
  for (const std::string& thread : list_directory(threads)) {
    const std::string children = kernel_text(fmt::format("{}/{}/children", threads, thread));
    for (const std::string_view child : words(children)) to.emplace_back(child);
  }
}

bool is_frozen(const std::string& root, const std::string& pid) {
  const std::string groups = kernel_text(fmt::format("{}/proc/{}/cgroup", root, pid));
  return std::ranges::any_of(words(groups, "\n"), [&](std::string_view line) {
    const auto parts = split(line, ':');
    if (parts.size() != 3) return false;
    if (parts[1] == "freezer")
      return read_attribute(fmt::format("{}/sys/fs/cgroup/freezer{}/freezer.state", root, parts[2])) == "FROZEN";
    if (!parts[1].empty()) return false;
    const std::string events = kernel_text(fmt::format("{}/sys/fs/cgroup{}/cgroup.events", root, parts[2]));
    return events.find("frozen 1") != std::string::npos;
  });
}

/// Nothing if the slurmstepd has no tasks.
std::optional<bool> tasks_stand_still(const std::string& root, std::int64_t stepd) {
  std::vector<std::string> processes;
  add_children(root, std::to_string(stepd), processes);
  std::optional<bool> still;
  for (std::size_t i = 0; i < processes.size() && i < most_processes; ++i) {
    const std::string pid = processes[i];
    const std::string status = kernel_text(fmt::format("{}/proc/{}/stat", root, pid));
    // The state follows the name, which is in brackets and may hold some.
    const std::size_t place = status.rfind(") ");
    if (place == std::string::npos || status[place + 2] == 'Z') continue;
    if (status[place + 2] != 'T') return status[place + 2] != 'R' && is_frozen(root, pid);
    still = true;
    add_children(root, pid, processes);
  }
  return still;
}

}  // namespace

bool is_alive(std::int64_t pid) { return pid <= 0 || ::kill(static_cast<pid_t>(pid), 0) == 0 || errno != ESRCH; }

bool looks_suspended(const Job& job, const std::string& root) {
  const bool running = job.running();
  bool suspended = false;
  for (const Step& step : job.steps) {
    if (step.request.pid <= 0 || (running && step.request.passive)) continue;
    const std::optional<bool> still = tasks_stand_still(root, step.request.pid);
    if (still == false) return false;
    suspended = suspended || still;
  }
  return suspended;
}

}  // namespace ecos
