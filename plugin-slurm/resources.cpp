// What this node has, and what Slurm has given a task of it.
#include <pwd.h>
#include <slurm/slurm.h>

#include <cstdlib>
#include <map>
#include <memory>

#include "ecos/process/process.hpp"
#include "plugin.hpp"

namespace ecos::spank {
namespace {

constexpr std::size_t most_gpu_files = 1024;

auto host_list(const std::string& list) {
  using List = std::remove_pointer_t<decltype(::slurm_hostlist_create(""))>;
  return std::unique_ptr<List, void (*)(List*)>(::slurm_hostlist_create(list.c_str()), ::slurm_hostlist_destroy);
}

/// "/dev/nvidia[0-1]" has two.
void add_files(const std::string& list, std::vector<std::string>& files) {
  const auto names = host_list(list);
  while (names && files.size() < most_gpu_files) {
    const std::unique_ptr<char, void (*)(void*)> name(::slurm_hostlist_shift(names.get()), std::free);
    if (!name) break;
    files.emplace_back(name.get());
  }
}

/// A device file for each of this node's GPUs in gres.conf. None where Slurm finds them itself, in the bus's order.
std::vector<std::string> gpu_files() {
  const char* config = std::getenv("SLURM_CONF");
  const std::string beside = config ? config : "/etc/slurm/";
  std::string text = read_file(beside.substr(0, beside.rfind('/') + 1) + "gres.conf", 16U << 20U).value_or("");
  for (std::size_t place = 0; (place = text.find("\\\n", place)) != std::string::npos;) text.erase(place, 2);
  std::vector<std::string> files;
  bool detects = false;
  bool decided_for_node = false;
  for (const std::string_view line : split(text, '\n')) {
    std::map<std::string, std::string> keys;
    for (const std::string_view word : words(line.substr(0, line.find('#')))) {
      if (const auto parts = words(word, "=\""); parts.size() == 2) keys[lower_case(parts[0])] = parts[1];
    }
    if (keys.contains("nodename") && !lists_this_node(keys["nodename"])) continue;
    if (keys.contains("autodetect") && (keys.size() > 1 || !decided_for_node)) {
      detects = lower_case(keys["autodetect"]) != "off";
      decided_for_node = keys.size() > 1;
    }
    if (lower_case(keys["name"]) != "gpu") continue;
    add_files(keys["file"] + keys["files"], files);
    std::vector<std::string> of_one;
    add_files(keys["multiplefiles"], of_one);
    if (!of_one.empty()) files.push_back(of_one.front());
  }
  return detects ? std::vector<std::string>() : files;
}

}  // namespace

std::string node_name() {
  const char* name = std::getenv("SLURMD_NODENAME");
  return name ? name : host_name();
}

std::string user_name(std::int64_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  ::getpwuid_r(static_cast<uid_t>(uid), &entry, buffer.data(), buffer.size(), &found);
  return found ? found->pw_name : std::to_string(uid);
}

bool lists_this_node(const std::string& nodes) {
  const auto list = host_list(nodes);
  return list && ::slurm_hostlist_find(list.get(), node_name().c_str()) >= 0;
}

std::vector<GpuSlot> gpu_slots(const CpuSet& positions) {
  std::vector<GpuSlot> slots;
  const std::vector<std::string> files = positions.empty() ? std::vector<std::string>() : gpu_files();
  for (const std::size_t position : positions) {
    slots.push_back({static_cast<std::int64_t>(position), position < files.size() ? files[position] : ""});
  }
  return slots;
}

std::optional<CpuSet> step_cpuset(std::int64_t task) {
  const std::string group = read_attribute(fmt::format("/proc/{}/cpuset", task)).value_or("");
  if (group.find("/step_") == std::string::npos) return std::nullopt;
  auto list = read_attribute(fmt::format("/sys/fs/cgroup{}/cpuset.cpus.effective", group));
  if (!list) list = read_attribute(fmt::format("/sys/fs/cgroup/cpuset{}/cpuset.effective_cpus", group));
  const CpuSet cpus = CpuSet::parse(list.value_or("")).value_or(CpuSet());
  return cpus.empty() ? std::nullopt : std::optional(cpus);
}

}  // namespace ecos::spank
