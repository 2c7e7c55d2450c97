#include <algorithm>

#include "ecos/broker/ranking/rank.hpp"
#include "ecos/output/plot.hpp"
#include "ecos/output/table.hpp"

namespace ecos::broker {
namespace {

std::string energy_origin(const std::optional<criteria::EnergyEstimate>& estimate) {
  if (!estimate) return "unknown";
  std::string text(name_of(estimate->source));
  text += estimate->scope == criteria::Scope::node ? ", node"
                                                   : fmt::format(", package + {} platform", show(estimate->platform));
  return estimate->spread ? fmt::format("{}, ±{}", text, show_percent(estimate->spread, 0)) : text;
}

std::string rejections_text(std::span<const criteria::Rejection> rejected, std::size_t top) {
  std::string text = rejected.empty() ? "" : "\nDropped:\n";
  for (const criteria::Rejection& each : rejected.first(std::min(top, rejected.size()))) {
    text += printable(fmt::format("  {}: {}", each.plan, each.reason)) + '\n';
  }
  return rejected.size() > top ? fmt::format("{}  and {} more\n", text, rejected.size() - top) : text;
}

bool is_judged(const criteria::Allocation& allocation) {
  return std::ranges::all_of(allocation.placements, &criteria::Placement::accepted);
}

}  // namespace

Json allocation_json(const criteria::Allocation& allocation, const Words& demands) {
  Json json;
  for (const criteria::Placement& placement : allocation.placements) {
    Json& row = json["placements"].emplace_back();
    row["kernel"] = placement.kernel;
    row["site"] = placement.site;
    row["node_type"] = placement.node_type;
    row["nodes"] = placement.nodes;
    row["cores"] = placement.cores;
    row["charged_cores"] = placement.charged;
    if (!placement.helpers.empty()) row["helpers"] = placement.helpers;
    if (!placement.partition.empty()) row["partition"] = placement.partition;
    if (!placement.reservation.empty()) row["reservation"] = placement.reservation;
    if (placement.whole_nodes) row["whole_nodes"] = true;
  }
  json["plan"] = allocation.plan;
  json["wait_s"] = allocation.wait.median;
  json["wait_p90_s"] = allocation.wait.p90;
  json["wait_source"] = allocation.wait.source;
  json["transfer_s"] = allocation.transfer;
  json["run_s"] = allocation.run;
  json["run_source"] = allocation.run_recorded ? "records" : "plan";
  json["energy_j"] = nullptr;
  if (const auto& estimate = allocation.energy) {
    json["energy_j"] = estimate->energy;
    json["energy_source"] = name_of(estimate->source);
    json["energy_scope"] = estimate->scope == criteria::Scope::node ? "node" : "package";
    json["energy_platform_j"] = estimate->platform;
    json["energy_spread"] = estimate->spread;
  }
  json["core_hours"] = allocation.core_hours;
  json["score"] = allocation.score;
  json["pareto"] = allocation.pareto;
  json["proven"] = allocation.proven;
  json["checked_by_slurm"] = is_judged(allocation);
  json["not_checked"] = is_judged(allocation) ? Words() : demands;
  json["explanation"] = allocation.explanation;
  return json;
}

std::string describe_placements(const criteria::Allocation& allocation) {
  std::vector<criteria::Placement> sums;
  for (const criteria::Placement& placement : allocation.placements) {
    const auto same = std::ranges::find_if(sums, [&](const criteria::Placement& sum) {
      return sum.site == placement.site && sum.node_type == placement.node_type;
    });
    if (same != sums.end()) {
      same->nodes += placement.nodes;
      same->cores += placement.cores;
    } else {
      sums.push_back(placement);
    }
  }
  std::vector<std::string> parts;
  for (const criteria::Placement& sum : sums) {
    parts.push_back(
        fmt::format("{} core{} on {} {}/{}", sum.cores, sum.cores == 1 ? "" : "s", sum.nodes, sum.site, sum.node_type));
  }
  return join(parts, ", ");
}

std::string ranking_table(const RankedTask& task, std::size_t top) {
  const std::vector<criteria::Allocation>& all = task.ranking.allocations;
  std::string text =
      fmt::format("Task {}{}\n", printable(task.id),
                  all.empty() ? ": no plan can run" : " (all figures are estimates; * marks the Pareto front)");
  Table table(
      {">#", "PLAN", "WHERE", ">WAIT", ">TRANSFER", ">RUN", ">ENERGY", ">CORE-HOURS", "ENERGY FROM", "WAIT FROM"});
  std::string reasons;
  for (std::size_t i = 0; i < std::min(top, all.size()); ++i) {
    const criteria::Allocation& each = all[i];
    table.add({fmt::format("{}{}", each.pareto ? "*" : "", i + 1), each.plan, describe_placements(each),
               show(each.wait.median) + (each.wait.p90 ? fmt::format(" (90%: {})", show(each.wait.p90)) : ""),
               show(each.transfer), show(each.run), each.energy ? show(each.energy->energy) : "-",
               each.core_hours ? fmt::format("{:.{}f}", *each.core_hours, *each.core_hours < 1 ? 3 : 1) : "-",
               energy_origin(each.energy), each.wait.source});
    reasons += fmt::format("  {}. {}{}\n", i + 1, each.explanation, each.run_recorded ? "; run time from records" : "");
    if (!is_judged(each) && !task.demands.empty())
      reasons += fmt::format("     Not checked, since Slurm was not asked: {}\n", printable(join(task.demands, ", ")));
  }
  if (!all.empty()) text += fmt::format("\n{}\n{}", table.to_string(), reasons);
  if (all.size() > top) text += fmt::format("  and {} more; see --top\n", all.size() - top);
  return text + rejections_text(task.ranking.rejected, top);
}

std::string ranking_svg(std::span<const RankedTask> tasks, const std::string& title) {
  constexpr std::size_t labelled = 8;
  Plot plot{
      .title = "Time against energy: " + title, .x_label = "Time to completion, minutes", .y_label = "Energy, kWh"};
  std::size_t left_out = 0;
  for (const RankedTask& task : tasks) {
    const std::string prefix = tasks.size() > 1 ? task.id + ": " : "";
    PlotSeries front{prefix + "Pareto front"};
    PlotSeries rest{prefix + "others"};
    for (std::size_t rank = 0; const criteria::Allocation& each : task.ranking.allocations) {
      if (!each.energy || !each.run) {
        ++left_out;
        continue;
      }
      const double energy = in_kilowatt_hours(each.energy->energy);
      (each.pareto ? front : rest)
          .points.push_back({each.completion()->count() / 60, energy, 0, energy * each.energy->spread.value_or(0),
                             ++rank <= labelled ? each.plan : ""});
    }
    plot.series.push_back(std::move(front));
    if (!rest.points.empty()) plot.series.push_back(std::move(rest));
  }
  plot.subtitle = "Estimates for whole nodes.";
  if (left_out > 0) plot.subtitle += fmt::format(" {} with unknown time or energy are left out.", left_out);
  return plot.to_svg();
}

}  // namespace ecos::broker
