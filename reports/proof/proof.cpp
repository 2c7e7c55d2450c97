// "Did it really save that?": the jobs that ECOS controlled against the control group.
#include <algorithm>
#include <map>
#include <set>

#include "ecos/base/json.hpp"
#include "ecos/output/table.hpp"
#include "ecos/protocol/jobs/record_sum.hpp"
#include "ecos/reports/proof/comparison.hpp"
#include "ecos/reports/records/sources.hpp"

namespace ecos::reports {
namespace {

enum class Omission : std::uint8_t { no_group, failed, interrupted, unmeasured };
constexpr Names<Omission, 4> omission_names{{"no_group", "failed", "interrupted", "unmeasured"}};
constexpr std::array omission_phrases{"opted out or ran without a control group", "failed or were cancelled",
                                      "were requeued, suspended or under a power limit", "lack some of their energy"};
constexpr double usual_control_share = 0.1;

std::optional<Omission> omission_of(const WholeJob& job, const RecordSum& sum) {
  const JobRecord& first = job.records.front();
  const auto any = [&](const auto& test) { return std::ranges::any_of(job.records, test); };
  if (any([&](const JobRecord& each) { return !each.control_group || each.control_group != first.control_group; }))
    return Omission::no_group;
  if (any([](const JobRecord& each) { return each.state != "ended" || each.exit_status.value_or(0) != 0; }))
    return Omission::failed;
  if (job.starts > 1 || first.restart > 0 || sum.suspended.count() > 0 || sum.power_limited.count() > 0)
    return Omission::interrupted;
  if (job.missing > 0 || sum.unmetered > 0 || sum.gaps || sum.partial() || sum.energy <= Energy() ||
      job.elapsed <= Seconds())
    return Omission::unmeasured;
  return std::nullopt;
}

/// The share of the control group is a part of it, since workloads drift while a site changes that.
Observation observe(const WholeJob& job, const RecordSum& sum) {
  const JobRecord& first = job.records.front();
  std::int64_t cores = 0;
  std::size_t gpus = 0;
  std::set<std::string> types;
  for (const JobRecord& record : job.records) {
    cores += record.cores;
    gpus += record.gpus.size();
    types.insert(record.node_type);
  }
  const std::string kind =
      fmt::format("{}\n{}\n{} {} {} {} {}", first.tag, join(std::vector(types.begin(), types.end()), "\n"), job.nodes,
                  cores, gpus, sum.scope, first.control_share.value_or(0));
  return {std::hash<std::string>()(kind),
          *first.control_group,
          *sum.energy,
          job.elapsed,
          static_cast<double>(std::max<std::int64_t>(cores, 1)),
          sum.estimated_saving_share(),
          sum.estimated_slowdown()};
}

struct Evidence {
  Verdict verdict;
  std::map<Omission, std::size_t> omitted;
  double control_share = usual_control_share;
  bool simulated = false;

  /// For any interval, or else for one that is as narrow as asked.
  std::int64_t more_jobs_needed(double precision) const {
    const auto all = static_cast<double>(verdict.jobs[0] + verdict.jobs[1]);
    if (verdict.saving) {
      const double factor = (verdict.saving->high - verdict.saving->low) / 2 / precision;
      return std::llround(std::clamp(std::ceil(all * (factor * factor - 1)), 0.0, 1e15));
    }
    double most = 1;
    for (std::size_t group = 0; group < 2; ++group) {
      const auto compared = static_cast<double>(verdict.compared.at(group));
      const double rate =
          compared >= 3 ? compared / all : std::max(group == 1 ? control_share : 1 - control_share, 1e-3);
      most = std::max(most, (static_cast<double>(least_compared_jobs) - compared) / rate);
    }
    return std::llround(most);
  }
};

Json effect_json(const std::optional<Effect>& effect) {
  if (!effect) return nullptr;
  return {
      {"measured", effect->measured}, {"low", effect->low}, {"high", effect->high}, {"estimated", effect->estimated}};
}

Json evidence_json(const Evidence& evidence, double precision) {
  const Verdict& verdict = evidence.verdict;
  Json json{{"confidence", 0.95},
            {"saving", effect_json(verdict.saving)},
            {"slowdown", effect_json(verdict.slowdown)},
            {"treated_jobs", verdict.jobs[0]},
            {"control_jobs", verdict.jobs[1]},
            {"compared_treated_jobs", verdict.compared[0]},
            {"compared_control_jobs", verdict.compared[1]},
            {"kinds", verdict.kinds},
            {"precision", precision},
            {"more_jobs_needed", evidence.more_jobs_needed(precision)},
            {"simulated", evidence.simulated},
            {"left_out", Json::object()}};
  for (const auto& [omission, count] : evidence.omitted)
    json["left_out"][std::string(omission_names.of(omission))] = count;
  return json;
}

void print_effects(const Verdict& verdict) {
  Table table({"", ">MEASURED", ">95% INTERVAL", ">ECOS'S ESTIMATE"});
  for (const auto& [name, effect] :
       {std::pair("energy saved", *verdict.saving), std::pair("slowdown", *verdict.slowdown)}) {
    table.add({name, show_percent(effect.measured),
               fmt::format("{} to {}", show_percent(effect.low), show_percent(effect.high)),
               show_percent(effect.estimated)});
  }
  const Effect& saving = *verdict.saving;
  std::string_view finding = "These jobs show neither a saving nor a loss.";
  if (saving.low > 0) finding = "ECOS saved energy.";
  if (saving.high < 0) finding = "ECOS cost energy.";
  fmt::print("{}\n{}", table.to_string(), finding);
  if (saving.estimated) {
    fmt::print(" Its own estimate lies {} the interval.",
               saving.estimated >= saving.low && saving.estimated <= saving.high ? "inside" : "outside");
  }
  fmt::print("\n");
}

void print_evidence(const Evidence& evidence, double precision) {
  const Verdict& verdict = evidence.verdict;
  const std::int64_t more = evidence.more_jobs_needed(precision);
  if (verdict.saving) {
    print_effects(verdict);
    if (more > 0)
      fmt::print("To know the saving within {:g} points, it needs about {} more jobs like these.\n", precision * 100,
                 more);
  } else {
    fmt::print("Too few jobs: it needs about {} more, so that each group has {} with their like in the other.\n", more,
               least_compared_jobs);
    const bool none_drawn = evidence.omitted.size() == evidence.omitted.count(Omission::no_group);
    if (verdict.jobs[0] + verdict.jobs[1] == 0 && none_drawn)
      fmt::print(
          "No job that was asked for is in either group. The nodes need mode: control and jobs.control_group: 10%.\n");
    if (std::cmp_greater_equal(std::min(verdict.jobs[0], verdict.jobs[1]), 3 * least_compared_jobs))
      fmt::print(
          "Most jobs have no like, since their names differ. Give one application's runs the same --ecos-tag.\n");
  }
  fmt::print(
      "Compared: {} of {} controlled jobs and {} of {} in the control group, in {} kind{} by application, size and "
      "node type.\n",
      verdict.compared[0], verdict.jobs[0], verdict.compared[1], verdict.jobs[1], verdict.kinds,
      verdict.kinds == 1 ? "" : "s");
  std::vector<std::string> omitted;
  for (const auto& [omission, count] : evidence.omitted)
    omitted.push_back(fmt::format("{} that {}", count, omission_phrases.at(static_cast<std::size_t>(omission))));
  if (!omitted.empty()) fmt::print("Left out: {}.\n", join(omitted, "; "));
  if (evidence.simulated) fmt::print("Simulated: the figures include emulated nodes.\n");
}

}  // namespace

Result<int> proof(const Common& common, const ProofOptions& options) {
  const Records records = ECOS_TRY(Records::open(common, options, true));
  Comparison comparison;
  Evidence evidence;
  ECOS_TRY(records.for_each_job(false, [&](const WholeJob& job) {
    RecordSum sum;
    for (const JobRecord& record : job.records) sum.add(record);
    if (const auto omission = omission_of(job, sum)) {
      ++evidence.omitted[*omission];
      return;
    }
    comparison.add(observe(job, sum));
    evidence.control_share = job.records.front().control_share.value_or(evidence.control_share);
    evidence.simulated = evidence.simulated || job.records.front().simulated();
  }));
  evidence.verdict = comparison.verdict();
  if (common.json) print_json(evidence_json(evidence, options.precision));
  if (!common.json) print_evidence(evidence, options.precision);
  return evidence.verdict.saving ? 0 : 1;
}

}  // namespace ecos::reports
