#include "ecos/protocol/jobs/job_summary.hpp"

#include <algorithm>
#include <set>

#include "ecos/base/json.hpp"
#include "ecos/base/text.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"

namespace ecos {
namespace {

/// Nodes start and end a job at about the same time.
constexpr Seconds node_skew{0.1};

struct Merged {
  RecordSum sum;
  double measured = 1;
  std::set<std::string> nodes;
  std::set<std::string> reasons;
  std::set<std::string> notes;
};

Merged merge_records(std::span<const JobRecord> records) {
  Merged merged{.measured = measured_share(records)};
  for (const JobRecord& record : records) {
    merged.sum.add(record);
    merged.nodes.insert(fmt::format("{} {}", record.job, record.node));
    if (!record.why_untouched.empty()) merged.reasons.insert(record.why_untouched);
    merged.notes.insert(record.notes.begin(), record.notes.end());
  }
  if (merged.sum.touched) merged.reasons.clear();
  return merged;
}

std::string describe_effect(const Merged& merged, const JobRecord& first) {
  const RecordSum& sum = merged.sum;
  if (!sum.touched) {
    std::string text = "never capped: " + join(std::vector(merged.reasons.begin(), merged.reasons.end()), "; ");
    if (first.mode == "monitor" && sum.memory_bound_share()) {
      text += fmt::format("; it looked memory-bound {} of the time", show_percent(sum.memory_bound_share(), 0));
    }
    return text;
  }
  if (sum.power_limited.count() > 0)
    return fmt::format("a power limit held its clocks down for {}, so saving and slowdown are unknown",
                       show(sum.power_limited));
  if (first.site_mode == "survey")
    return fmt::format("the site's survey tried lower clocks, at an estimated {} slower",
                       show_percent(sum.estimated_slowdown(), 2));
  if (!sum.estimated_slowdown()) return "the site's policy does not estimate saving or slowdown";
  const std::string saving = sum.estimated_saving_share()
                                 ? fmt::format("{} of the energy saved ({})",
                                               show_percent(sum.estimated_saving_share()), show(sum.estimated_saving()))
                                 : "saving unknown";
  return fmt::format("estimated: {}, {} slower (budget {})", saving, show_percent(sum.estimated_slowdown()),
                     show_percent(first.max_slowdown));
}

void add_figures(const Merged& merged, const JobRecord& first, std::vector<std::string>& lines) {
  const RecordSum& sum = merged.sum;
  if (sum.domains.contains("gpu")) lines.push_back("  by domain: " + sum.describe_domains());
  if (sum.suspended.count() > 0)
    lines.push_back(fmt::format("  suspended for {} more, in which its CPUs were not charged", show(sum.suspended)));
  lines.push_back(fmt::format("  mean power {}, mean clock {}, capped {} of the time", show(sum.mean_power()),
                              show(sum.mean_clock()), show_percent(sum.capped_share(), 0)));
  if (sum.mean_uncore_cap()) {
    lines.push_back(fmt::format("  uncore capped {} of the time, at {} on average",
                                show_percent(sum.uncore_capped_share(), 0), show(sum.mean_uncore_cap())));
  }
  lines.push_back("  " + describe_effect(merged, first));
  if (sum.would_save_share(0)) lines.push_back("  estimated: control would have saved " + sum.describe_survey());
  lines.push_back("  " + sum.progress().describe());
}

Json summary_json(std::int64_t job, const Merged& merged, std::int64_t nodes) {
  Json json{{"format", "ecos-summary"}, {"version", 1}, {"job", job}, {"nodes", nodes}};
  json["nodes_covered"] = merged.nodes.size();
  const RecordSum& sum = merged.sum;
  if (sum.records == 0) return json;
  const ProgressFigures progress = sum.progress();
  json.update({{"elapsed_s", sum.elapsed()},
               {"energy_j", sum.energy},
               {"scope", sum.scope},
               {"domain_j", sum.domains},
               {"gpus_shared", sum.gpus_shared},
               {"suspended_s", sum.suspended},
               {"measured_share", merged.measured},
               {"apportioned", sum.apportioned},
               {"gaps", sum.gaps || sum.unmetered > 0},
               {"coarse", sum.coarse},
               {"mean_power_w", sum.mean_power()},
               {"mean_clock_hz", sum.mean_clock()},
               {"capped_share", sum.capped_share()},
               {"uncore_capped_share", sum.uncore_capped_share()},
               {"mean_uncore_cap_hz", sum.mean_uncore_cap()},
               {"power_limited_s", sum.power_limited},
               {"uncounted_s", sum.uncounted},
               {"held_down_s", sum.held_down},
               {"touched", sum.touched},
               {"estimated_saving_j", sum.estimated_saving()},
               {"estimated_saving", sum.estimated_saving_share()},
               {"estimated_slowdown", sum.estimated_slowdown()},
               {"progress_measure", progress.progress_measure},
               {"flops_share", progress.flops_share},
               {"estimated_waiting", progress.estimated_waiting},
               {"imbalance", progress.imbalance},
               {"imbalance_basis", progress.imbalance_basis},
               {"why_untouched", merged.reasons},
               {"notes", merged.notes}});
  for (std::size_t i = 0; i < survey_budgets.size(); ++i)
    json["survey_saving"][std::string(survey_budget_names[i])] = sum.would_save_share(i);
  return json;
}

}  // namespace

double measured_share(std::span<const JobRecord> records) {
  RecordSum sum;
  for (const JobRecord& record : records) sum.add(record);
  Seconds uncovered{};
  for (const JobRecord& record : records) {
    if (record.state == "running") uncovered += std::max(sum.end - record.end - node_skew, Seconds());
    // A node that heard nothing from Slurm's controller counts from its first step.
    if (record.confirmed != true) uncovered += std::max(record.start - sum.start - node_skew, Seconds());
  }
  const Seconds whole = sum.node_time + uncovered;
  return whole.count() > 0 ? std::max((sum.node_time - sum.extrapolated) / whole, 0.0) : 1;
}

std::string job_summary(std::int64_t job, std::span<const JobRecord> records, std::int64_t nodes,
                        std::string_view missing, ReportFormat format) {
  const Merged merged = merge_records(records);
  const auto covered = static_cast<std::int64_t>(merged.nodes.size());
  nodes = std::max(nodes, covered);
  const bool unmeasured = merged.measured < 1 - most_unmeasured_share;
  const bool partial = unmeasured || covered < nodes;
  const std::string id =
      !records.empty() && records.front().array_job ? JobId::of(records.front()).to_string() : std::to_string(job);
  if (format == ReportFormat::json) {
    Json json = summary_json(job, merged, nodes);
    if (!records.empty()) json["control_group"] = records.front().control_group;
    json.update({{"id", id}, {"partial", partial}});
    json["missing"] = covered < nodes ? Json(missing) : Json();
    return to_text(json);
  }
  std::vector<std::string> lines;
  const RecordSum& sum = merged.sum;
  if (format == ReportFormat::summary && records.empty()) {
    lines.push_back(fmt::format("job {}: no energy report: {}", id, missing));
  } else if (format == ReportFormat::summary) {
    lines.push_back(fmt::format(
        "job {} used {} ({}{}) in {}, on {} of {} node{}", id, sum.energy ? show(sum.energy) : "unknown energy",
        sum.describe_scope(), partial ? ", partial" : "", show(sum.elapsed()), covered, nodes, nodes == 1 ? "" : "s"));
    if (unmeasured) {
      lines.push_back(
          fmt::format("  only {} of the nodes' time is measured here, so the true total may be far from this",
                      show_percent(merged.measured, 0)));
    }
    add_figures(merged, records.front(), lines);
    if (covered < nodes) lines.push_back(fmt::format("  the other nodes are left out: {}", missing));
  }
  for (const std::string& note : merged.notes) lines.push_back("  note: " + note);
  for (std::string& line : lines) line = "ecos: " + printable(line);
  return join(lines, "\n");
}

}  // namespace ecos
