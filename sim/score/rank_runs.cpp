#include "ecos/sim/score/rank_runs.hpp"

#include <algorithm>
#include <map>

#include "ecos/files/files.hpp"
#include "ecos/sim/score/row_reader.hpp"
#include "ecos/sim/score/scene.hpp"

namespace ecos::sim {
namespace {

constexpr double most_ranks = 1024;
constexpr double most_rank_sockets = 64;
/// A rank is taken to work for at least this share of a run, however much it polls.
constexpr double least_load = 0.05;

struct RankCounts {
  double instructions = 0;
  double flops = 0;
};

/// One run's rows: by rank, then by the curve's points.
struct RunRows {
  const Curve* curve = nullptr;
  std::map<double, std::vector<std::optional<RankCounts>>> ranks;
};

Result<> add_rank_row(const RowReader& row, RunRows& run) {
  const std::vector<CurvePoint>& points = run.curve->points;
  const Frequency clock = megahertz(ECOS_TRY(row.number("clock_mhz", 100, 1e4)));
  const auto point = std::ranges::find(points, clock, &CurvePoint::clock);
  if (point == points.end()) {
    return bad_input("{}:{}: the curve {} has no row for {}; add one there, or remove this row", row.file, row.row.line,
                     quote(run.curve->name), show(clock));
  }
  const double rank = ECOS_TRY(row.number("rank", 0, most_ranks - 1));
  std::optional<RankCounts>& counts =
      run.ranks.try_emplace(rank, points.size()).first->second[static_cast<std::size_t>(point - points.begin())];
  if (counts || rank != std::floor(rank)) {
    return bad_input("{}:{}: rank {:g} is no whole number, or has a row for {} already; give each rank one row a clock",
                     row.file, row.row.line, rank, show(clock));
  }
  counts = {ECOS_TRY(row.number("instructions_m", 1e-6, 1e16)) * 1e6,
            ECOS_TRY(row.number("fp_instructions_m", 0, 1e16)) * 1e6};
  return {};
}

Result<RankRun> split_off_polling(const RunRows& rows, const std::string& file) {
  const Curve& curve = *rows.curve;
  const auto ranks = static_cast<double>(rows.ranks.size());
  if (curve.sockets > std::min(ranks, most_rank_sockets)) {
    return bad_input("{}: {} has {:g} ranks on {:g} sockets; give at most {:g} sockets, each with a rank", file,
                     quote(curve.name), ranks, curve.sockets, most_rank_sockets);
  }
  std::vector<double> least(curve.points.size(), 1e300);
  for (const auto& [number, counts] : rows.ranks) {
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (!counts[i]) {
        return bad_input("{}: rank {:g} of {} has no row for {}; give each rank a row for each of the curve's clocks",
                         file, number, quote(curve.name), show(curve.points[i].clock));
      }
      least[i] = std::min(least[i], counts[i]->instructions);
    }
  }

  RankRun run{curve.name, static_cast<std::size_t>(curve.sockets), {}};
  for (const auto& [number, counts] : rows.ranks) {
    Curve work = curve;
    work.cores = 1;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      CurvePoint& point = work.points[i];
      const Seconds polling((counts[i]->instructions - least[i]) / Polling().instructions_per_cycle / point.clock.si());
      point.time = std::max(point.time - polling, point.time * least_load);
      point.instructions = least.front();
      point.misses /= ranks;
    }
    const double load = work.points.front().time / curve.points.front().time;
    run.ranks.push_back({std::move(work), load, counts.front()->flops / least.front()});
  }
  return run;
}

}  // namespace

Result<std::vector<RankRun>> parse_rank_runs(std::string_view text, const std::string& name,
                                             std::span<const Curve> curves) {
  const CsvTable table =
      ECOS_TRY(parse_curve_table(text, name, {"clock_mhz", "rank", "instructions_m", "fp_instructions_m"}));
  std::vector<RunRows> all;
  for (const CsvRow& row : table.rows) {
    const RowReader reader{table, row, name};
    const std::string wanted = ECOS_TRY(reader.curve());
    auto run = std::ranges::find_if(all, [&](const RunRows& each) { return each.curve->name == wanted; });
    if (run == all.end()) {
      const auto curve = std::ranges::find(curves, wanted, &Curve::name);
      if (curve == curves.end()) {
        return bad_input("{}:{}: no curve is named {}; give the file with this run's time and power as --curves", name,
                         row.line, quote(wanted));
      }
      run = all.insert(run, {&*curve, {}});
    }
    ECOS_TRY(add_rank_row(reader, *run));
  }
  if (all.empty()) return bad_input("{}: no rows; add one for each run, clock and rank", name);
  std::vector<RankRun> runs;
  for (const RunRows& rows : all) runs.push_back(ECOS_TRY(split_off_polling(rows, name)));
  return runs;
}

Result<std::vector<RankRun>> load_rank_runs(const std::string& path, std::span<const Curve> curves) {
  return parse_rank_runs(ECOS_TRY(as_input(read_file(path, max_curve_file_bytes))), printable(path), curves);
}

}  // namespace ecos::sim
