#include "ecos/broker/submit/expand.hpp"

#include <algorithm>
#include <cmath>

#include "ecos/base/text.hpp"
#include "ecos/broker/order/critical_path.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t most_replica_links = 1'000'000;
constexpr std::size_t most_sweep_bytes = 64U << 20U;

using ReplicaNames = std::map<std::string, std::vector<std::size_t>>;

Result<std::vector<std::string>> sweep_values(const SweepParameter& parameter) {
  std::vector<std::string> values;
  if (const auto& loop = parameter.loop) {
    // The margin keeps the end of a loop such as 0 to 0.3 in steps of 0.1.
    constexpr double margin = 1e-9;
    const double steps = std::floor((loop->end - loop->start) / loop->step + margin);
    if (steps >= most_replicas) return bad_input("has more than {} values; split the job", most_replicas);
    for (std::size_t i = 0; i <= static_cast<std::size_t>(steps); ++i) {
      const auto is_near = [&](double one, double other) { return std::abs((one - other) / loop->step) < margin; };
      double value = loop->start + static_cast<double>(i) * loop->step;
      if (is_near(value, 0)) value = 0;
      if (std::ranges::any_of(loop->except, [&](double left_out) { return is_near(value, left_out); })) continue;
      values.push_back(loop->decimal_places ? fmt::format("{:.{}f}", value, *loop->decimal_places)
                                            : fmt::format("{:.15g}", value));
    }
  }
  values.insert(values.end(), parameter.values.begin(), parameter.values.end());
  if (values.empty()) return bad_input("has no values; give it a loop or a set");
  return values;
}

/// A sweep's parameters advance together, and one with a single value stands still.
Result<> add_replicas(const Job& job, std::size_t source, std::vector<Replica>& replicas, std::size_t& bytes) {
  const JobTask& task = job.tasks[source];
  std::map<std::string, std::vector<std::string>> columns;
  std::size_t count = 1;
  for (const SweepParameter& parameter : task.sweep) {
    const std::string place = fmt::format("{}: parameter {}", place_in(job, parameter.line), quote(parameter.name));
    auto values = ECOS_TRY(at(place, sweep_values(parameter)));
    if (count > 1 && values.size() > 1 && values.size() != count) {
      return bad_input("{}: has {} values and another has {}; parameters advance together, so give them equally many",
                       place, values.size(), count);
    }
    count = std::max(count, values.size());
    bytes += values.size() * sizeof(std::string);
    if (bytes > most_sweep_bytes) return bad_input("{}: the sweeps are too large; split the job", place);
    if (!columns.emplace("PS_" + parameter.name, std::move(values)).second) {
      return bad_input("{}: is given twice; keep one", place);
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    Replica replica{.id = task.request.id, .source = source, .folder = replicas.size()};
    if (!columns.empty()) replica.id += fmt::format("_PSit{}", i);
    replica.variables["TASK_ID"] = replica.id;
    for (const auto& [name, values] : columns) replica.variables[name] = values[i % values.size()];
    for (const auto& [name, value] : replica.variables) bytes += sizeof(std::string) + name.size() + value.size();
    if (replicas.size() == most_replicas || bytes > most_sweep_bytes) {
      return bad_input("{}: more than {} tasks and replicas, or {} MiB of their values; split the job, or use an array",
                       place_in(job, task.line), most_replicas, most_sweep_bytes >> 20U);
    }
    replicas.push_back(std::move(replica));
  }
  return {};
}

Result<> link_replica(const Job& job, const ReplicaNames& names, Replica& replica) {
  const JobTask& task = job.tasks[replica.source];
  const auto add = [&](const std::string& written, std::size_t line) -> Result<std::size_t> {
    const std::string name = replica.fill(written);
    const auto found = names.find(name);
    if (found == names.end()) {
      return bad_input("{}: task {} waits for {}, but there is no such task; correct the name", place_in(job, line),
                       quote(replica.id), quote(name));
    }
    replica.parents.insert(replica.parents.end(), found->second.begin(), found->second.end());
    if (replica.parents.size() > most_replica_links) return bad_input("{}: too many parents", place_in(job, line));
    return found->second.size();
  };
  for (const TaskParent& parent : task.parents) ECOS_TRY(add(parent.id, parent.line));
  if (!task.extends.empty()) {
    if (ECOS_TRY(add(task.extends, task.line)) > 1) {
      return bad_input("{}: task {} extends {}, which has a folder for each replica; name one, as NAME_PSit0",
                       place_in(job, task.line), quote(replica.id), quote(task.extends));
    }
    replica.folder = replica.parents.back();
  }
  std::ranges::sort(replica.parents);
  replica.parents.erase(std::ranges::unique(replica.parents).begin(), replica.parents.end());
  return {};
}

Result<> refuse_replica_cycle(const Job& job, const std::vector<Replica>& replicas) {
  std::vector<std::vector<std::size_t>> parents;
  for (const Replica& replica : replicas) parents.push_back(replica.parents);
  const std::vector<std::size_t> cycle = find_cycle(parents);
  if (cycle.empty()) return {};
  std::string chain;
  for (const std::size_t index : cycle) chain += chain.size() < 1000 ? quote(replicas[index].id) + " -> " : "";
  const Replica& first = replicas[cycle.front()];
  return bad_input("{}: these tasks wait for each other in a cycle: {}{}{}; remove one of the dependencies",
                   place_in(job, job.tasks[first.source].line), chain, chain.size() < 1000 ? "" : "... -> ",
                   quote(first.id));
}

}  // namespace

std::string place_in(const Job& job, std::size_t line) { return fmt::format("{}:{}", printable(job.path), line); }

Result<std::vector<Replica>> expand_job(const Job& job, const std::string& job_id) {
  std::vector<Replica> replicas;
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < job.tasks.size(); ++i) ECOS_TRY(add_replicas(job, i, replicas, bytes));
  ReplicaNames names;
  for (std::size_t i = 0; i < replicas.size(); ++i) {
    replicas[i].variables["JOB_ID"] = job_id;
    const JobTask& task = job.tasks[replicas[i].source];
    if (!task.sweep.empty()) names[task.request.id].push_back(i);
  }
  for (std::size_t i = 0; i < replicas.size(); ++i) {
    if (names.emplace(replicas[i].id, std::vector{i}).second) continue;
    return bad_input("{}: {} names both a task and a replica; rename the task",
                     place_in(job, job.tasks[replicas[i].source].line), quote(replicas[i].id));
  }
  std::size_t links = 0;
  for (Replica& replica : replicas) {
    ECOS_TRY(link_replica(job, names, replica));
    links += replica.parents.size();
    if (links > most_replica_links) {
      return bad_input("{}: more than {} dependencies; split the job", printable(job.path), most_replica_links);
    }
  }
  ECOS_TRY(refuse_replica_cycle(job, replicas));
  for (Replica& replica : replicas) {
    while (replicas[replica.folder].folder != replica.folder) replica.folder = replicas[replica.folder].folder;
  }
  return replicas;
}

}  // namespace ecos::broker
