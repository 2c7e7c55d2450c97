#include "ecos/reports/views/details.hpp"

#include <algorithm>
#include <map>

#include "ecos/output/table.hpp"

namespace ecos::reports {

ECOS_JSON_FIELDS(inline, StepSum, id, step, restart, count, nodes, start, elapsed_s, exit_status, energy_j,
                 estimated_saving_j, estimated_slowdown)

namespace {

/// Nothing if the records list no steps.
std::optional<Energy> outside_steps(const Row& job, std::span<const StepSum> steps) {
  if (!job.sum.energy || steps.empty()) return std::nullopt;
  Energy rest = *job.sum.energy;
  for (const StepSum& step : steps) rest = rest - step.energy_j.value_or(Energy());
  // Records are rounded to microjoules.
  return rest > joules(1e-3) ? rest : Energy();
}

/// By their ids. None unless the job is heterogeneous.
std::map<std::pair<std::int64_t, std::string>, RecordSum> components_of(const Row& job) {
  std::map<std::pair<std::int64_t, std::string>, RecordSum> components;
  for (const JobRecord& record : job.records) {
    if (record.het_job) components[{record.job, JobId::of(record).to_string()}].add(record);
  }
  return components;
}

}  // namespace

std::vector<StepSum> merge_steps(std::span<const JobRecord> records) {
  std::map<std::pair<std::int64_t, std::string>, StepSum> sums;
  for (const JobRecord& record : records) {
    for (const StepRecord& step : record.steps) {
      JobId id = JobId::of(record);
      id.step = step.step;
      StepSum& sum = sums[{record.restart, id.to_string()}];
      if (sum.nodes++ == 0)
        sum = {id.to_string(), step.step, record.restart, 1, 1, step.start, {}, {}, 0, {}, Energy()};
      sum.count = std::max(sum.count, step.count);
      sum.start = std::min(sum.start, step.start);
      sum.elapsed_s = std::max(sum.elapsed_s, step.elapsed_s);
      sum.exit_status = std::max(sum.exit_status, step.exit_status);
      if (step.energy_j) sum.energy_j = sum.energy_j.value_or(Energy()) + *step.energy_j;
      if (!step.estimated_saving_j) sum.estimated_saving_j.reset();
      if (sum.estimated_saving_j) *sum.estimated_saving_j += *step.estimated_saving_j;
      if (!step.estimated_slowdown) sum.estimated_slowdown.reset();
      if (sum.estimated_slowdown) sum.estimated_slowdown = std::max(sum.estimated_slowdown, step.estimated_slowdown);
    }
  }
  std::vector<StepSum> steps;
  steps.reserve(sums.size());
  for (auto& [key, sum] : sums) steps.push_back(std::move(sum));
  std::ranges::stable_sort(steps, {}, &StepSum::start);
  return steps;
}

std::string step_table(std::span<const StepSum> steps, const TimeZone& zone, std::optional<Energy> outside) {
  Table table({"STEP", fmt::format("START ({})", zone.name()), ">TIME", ">NODES", ">ENERGY", ">EST. SAVED",
               ">EST. SLOWER", ">EXIT"});
  for (const StepSum& step : steps) {
    table.add({step.step == later_steps ? fmt::format("{} later steps", step.count) : step.id,
               zone.format(step.start, 19), show(step.elapsed_s), std::to_string(step.nodes), show(step.energy_j),
               show(step.estimated_saving_j), show_percent(step.estimated_slowdown),
               step.exit_status ? std::to_string(*step.exit_status) : "-"});
  }
  if (outside > Energy()) table.add({"in no step", "", "", "", show(outside)});
  return table.to_string();
}

Json details_as_json(const Row& job) {
  const std::vector<StepSum> steps = merge_steps(job.records);
  Json json{{"steps", steps}, {"outside_steps_j", outside_steps(job, steps)}, {"components", Json::array()}};
  for (const auto& [key, sum] : components_of(job))
    json["components"].push_back({{"id", key.second}, {"records", sum.records}, {"energy_j", sum.energy}});
  return json;
}

std::string details_as_text(const Row& job, const TimeZone& zone) {
  const RecordSum& sum = job.sum;
  std::string text = fmt::format("Job {}: {}.\n", job.id, sum.progress().describe());
  if (sum.domains.size() > 1) text += fmt::format("  By domain: {}.\n", sum.describe_domains());
  if (const auto components = components_of(job); components.size() > 1) {
    for (const auto& [key, part] : components) text += fmt::format("  {} used {}.\n", key.second, show(part.energy));
  }
  if (job.starts > 1) text += fmt::format("  It was requeued, and these are the sums of {} starts.\n", job.starts);
  if (sum.suspended.count() > 0)
    text += fmt::format("  It was suspended for {} more, in which its CPUs were not charged.\n", show(sum.suspended));
  const Seconds least = job.elapsed * hindrance_worth_telling;
  if (sum.uncounted > least) text += fmt::format("  For {}, no counters worked.\n", show(sum.uncounted));
  if (sum.held_down > least)
    text += fmt::format("  For {}, something other than ECOS held its clock down.\n", show(sum.held_down));
  const std::vector<StepSum> steps = merge_steps(job.records);
  if (!steps.empty()) text += '\n' + step_table(steps, zone, outside_steps(job, steps));
  return text;
}

}  // namespace ecos::reports
