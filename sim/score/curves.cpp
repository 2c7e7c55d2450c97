#include "ecos/sim/score/curves.hpp"

#include <algorithm>
#include <map>

#include "ecos/files/files.hpp"
#include "ecos/sim/model/physics.hpp"
#include "ecos/sim/model/shipped.hpp"
#include "ecos/sim/score/row_reader.hpp"

namespace ecos::sim {
namespace {

constexpr std::size_t most_clocks = 64;

/// A curve's rows, by the uncore's clock, which is zero in a file without that column.
using Sweeps = std::map<Frequency, std::vector<CurvePoint>, std::greater<>>;

Result<> add_row(const RowReader& row, Curve& curve, Sweeps& sweeps) {
  // Such a run left the uncore to the firmware, so it lies on neither knob's curve.
  if (lower_case(row.text("uncore_mhz")) == "default") return {};
  const Frequency uncore = megahertz(row.text("uncore_mhz").empty() ? 0 : ECOS_TRY(row.number("uncore_mhz", 100, 1e4)));
  std::vector<CurvePoint>& points = sweeps[uncore];
  curve.cpu = row.text("cpu");
  curve.cores = ECOS_TRY(row.number("cores", 1, 1e6));
  curve.sockets = ECOS_TRY(row.number("sockets", 1, 1e4));
  CurvePoint point;
  point.clock = megahertz(ECOS_TRY(row.number("clock_mhz", 100, 1e4)));
  point.time = Seconds(ECOS_TRY(row.number("seconds", 1e-6, 1e8)));
  point.instructions = ECOS_TRY(row.number("instructions", 1, 1e22));
  point.misses = ECOS_TRY(row.number("memory_gb", 0, 1e12)) * 1e9 / bytes_per_miss;
  if (point.misses == 0) point.misses = ECOS_TRY(row.number("llc_miss_requests", 0, 1e22));
  point.package = watts(ECOS_TRY(row.number("package_w", 1e-3, 1e6)));
  point.dram = watts(ECOS_TRY(row.number("dram_w", 0, 1e6)));
  if (std::ranges::find(points, point.clock, &CurvePoint::clock) != points.end()) {
    return bad_input("{}:{}: {} already has a row for {}; keep one, or their mean", row.file, row.row.line,
                     quote(curve.name), show(point.clock));
  }
  if (points.size() == most_clocks || sweeps.size() > most_clocks) {
    return bad_input("{}:{}: {} has more than {} clocks; use fewer", row.file, row.row.line, quote(curve.name),
                     most_clocks);
  }
  points.push_back(point);
  return {};
}

/// The core's curve is that of the fastest uncore, and the uncore's that of the fastest core clock.
Result<> take_sweeps(const Sweeps& sweeps, Curve& curve) {
  if (sweeps.size() > 1 && sweeps.contains(Frequency()))
    return bad_input("{} has uncore_mhz in only some rows; fill it in for all", quote(curve.name));
  if (!sweeps.empty()) curve.points = sweeps.begin()->second;
  std::ranges::sort(curve.points, std::greater(), &CurvePoint::clock);
  for (const auto& [uncore, points] : sweeps) {
    if (sweeps.size() == 1) break;
    const CurvePoint& top = curve.points.front();
    const auto point = std::ranges::find(points, top.clock, &CurvePoint::clock);
    if (point == points.end()) {
      return bad_input("{} has no row for an uncore at {} with the cores at {}; add it", quote(curve.name),
                       show(uncore), show(top.clock));
    }
    curve.uncore.push_back({uncore, point->time / top.time, point->instructions / top.instructions,
                            top.misses > 0 ? point->misses / top.misses : 1, top.power() - point->power()});
  }
  if (curve.points.size() < 2 && curve.uncore.empty())
    return bad_input("{} has one clock only; add another", quote(curve.name));
  return {};
}

Curve sweep(const std::string& cpu, const Machine& machine, std::size_t threads, const std::string& kernel,
            const WorkloadPhase& phase, Seconds length) {
  Curve curve{fmt::format("{}-{}-{}", cpu, threads, kernel), cpu, static_cast<double>(threads), 1, {}};
  double work = 0;
  for (const Frequency limit : machine.limits()) {
    const Frequency clock = machine.clock_under(limit);
    if (!curve.points.empty() && clock == curve.points.back().clock) continue;
    const DomainRates rates = solve(machine, std::vector<ThreadLoad>(threads, {&phase, clock}));
    const Activity& rate = rates.threads.front();
    if (curve.points.empty()) work = rate.work * length.count();
    const double thread_seconds = work / rate.work * curve.cores;
    curve.points.push_back({clock, Seconds(work / rate.work), rate.instructions * thread_seconds,
                            rate.misses * thread_seconds, rates.package, rates.dram});
  }
  return curve;
}

}  // namespace

double Curve::stall_ratio(std::size_t point, Stalls assumption) const {
  const auto cpi = [&](const CurvePoint& each) {
    return each.time.count() * each.clock.si() * cores / each.instructions;
  };
  double core_cpi = 1e300;
  for (const CurvePoint& each : points) core_cpi = std::min(core_cpi, 0.95 * cpi(each));
  if (assumption == Stalls::loose) core_cpi = std::min(core_cpi, 0.35);
  return (1 - core_cpi / cpi(points[point])) * (assumption == Stalls::hidden ? 0.5 : 1);
}

std::size_t Curve::oracle(double max_slowdown) const {
  std::size_t best = 0;
  for (std::size_t point = 1; point < points.size(); ++point) {
    if (slowdown(point) <= max_slowdown && saving(point) > saving(best)) best = point;
  }
  return best;
}

std::size_t Curve::uncore_oracle(double max_slowdown) const {
  std::size_t best = 0;
  for (std::size_t point = 1; point < uncore.size(); ++point) {
    if (uncore[point].slowness - 1 <= max_slowdown && uncore_saving(point) > uncore_saving(best)) best = point;
  }
  return best;
}

bool Curve::can_save() const { return oracle(1e300) > 0; }

bool Curve::same_clocks(const Curve& other) const {
  return std::ranges::equal(points, other.points, {}, &CurvePoint::clock, &CurvePoint::clock) &&
         std::ranges::equal(uncore, other.uncore, {}, &UncorePoint::clock, &UncorePoint::clock);
}

Result<std::vector<Curve>> parse_curves(std::string_view text, const std::string& name) {
  const CsvTable table = ECOS_TRY(
      parse_curve_table(text, name, {"cores", "sockets", "clock_mhz", "seconds", "instructions", "package_w"}));
  std::vector<Curve> curves;
  std::map<std::string, Sweeps> sweeps;
  std::map<std::string, std::pair<std::size_t, std::size_t>> index_and_line;
  for (const CsvRow& row : table.rows) {
    const RowReader reader{table, row, name};
    const auto [entry, fresh] = index_and_line.try_emplace(ECOS_TRY(reader.curve()), curves.size(), row.line);
    if (fresh) curves.push_back({.name = entry->first});
    ECOS_TRY(add_row(reader, curves[entry->second.first], sweeps[entry->first]));
  }
  if (curves.empty()) return bad_input("{}: no rows; add one for each curve and clock", name);
  for (Curve& curve : curves)
    ECOS_TRY(at(fmt::format("{}:{}", name, index_and_line[curve.name].second), take_sweeps(sweeps[curve.name], curve)));
  return curves;
}

Result<std::vector<Curve>> load_curves(const std::string& path) {
  return parse_curves(ECOS_TRY(as_input(read_file(path, max_curve_file_bytes))), printable(path));
}

std::vector<Curve> model_curves() {
  std::vector<std::pair<std::string, WorkloadPhase>> kernels{
      {"stencil", {.cpi = 0.5, .misses_per_instruction = 0.02, .parallel_misses = 12}},
      {"copy", {.cpi = 0.5, .misses_per_instruction = 0.15, .parallel_misses = 16}},
      {"sparse", {.cpi = 0.6, .misses_per_instruction = 0.035, .parallel_misses = 5}}};
  for (const char* name : {"bandwidth", "latency", "compute"})
    kernels.emplace_back(name, load_workload(name)->phases.front());

  std::vector<Curve> curves;
  for (const std::string& cpu : shipped_names(Shipped::machine)) {
    const Machine machine = *load_machine(cpu);
    const std::size_t cores = machine.cores / machine.memory_domains;
    for (const std::size_t threads : {cores / 3, cores}) {
      Seconds length{170};
      for (const auto& [kernel, phase] : kernels) {
        curves.push_back(sweep(cpu, machine, threads, kernel, phase, length));
        length *= 0.65;
      }
    }
  }
  return curves;
}

}  // namespace ecos::sim
