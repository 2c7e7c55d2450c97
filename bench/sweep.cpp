#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "ecos/base/json.hpp"
#include "ecos/bench/trial.hpp"
#include "ecos/counters/cpu_identity.hpp"
#include "ecos/output/csv.hpp"
#include "ecos/output/table.hpp"
#include "ecos/protocol/trace.hpp"

namespace ecos::bench {
namespace {

struct Point {
  Frequency clock;
  Measurement measured;
  /// Over the running threads.
  ThreadSample counts;
  std::size_t threads = 0;
  std::size_t sockets = 0;
};

/// The daemon that holds the cap also counts, so the counts come from its trace.
Result<Point> measure_point(Rig& rig, Cap cap, Cap uncore) {
  const std::string trace = rig.scratch_file("trace");
  ::unlink(trace.c_str());
  const std::string policy = cap || uncore ? fixed_caps(cap, uncore) : "";
  Point point{.measured = ECOS_TRY(
                  rig.measure(fmt::format("{}trace: {{file: {}, max_size: 100GB}}\n", policy, to_text(trace))))};

  std::optional<TraceStart> start;
  Seconds covered{};
  const double from = unix_seconds(point.measured.start);
  ECOS_TRY(for_each_line(ECOS_TRY(open_file(trace, O_RDONLY)), longest_trace_line,
                         [&](std::string_view text, std::size_t, bool) -> Result<> {
                           TraceLine line = ECOS_TRY(parse_trace_line(text, start ? &*start : nullptr));
                           if (auto* fresh = std::get_if<TraceStart>(&line)) start = std::move(*fresh);
                           const auto* tick = std::get_if<TraceTick>(&line);
                           if (!tick) return {};
                           const Sample& sample = tick->sample;
                           const double end = static_cast<double>(sample.index) * start->interval_s.count();
                           if (end - sample.elapsed.count() < from || end > from + point.measured.time.count())
                             return {};
                           if (std::ranges::none_of(sample.threads, &ThreadSample::valid)) return {};
                           covered += sample.elapsed;
                           for (const ThreadSample& thread : sample.threads) {
                             if (thread.active(sample.elapsed)) point.counts += thread;
                           }
                           return {};
                         }));
  if (!point.counts.valid) return fail("the run is too short to count; give it more work");

  point.clock = cap.value_or(megahertz(std::round(point.counts.clock() / megahertz(10)) * 10));
  point.threads = std::max<std::size_t>(static_cast<std::size_t>(std::lround(point.counts.busy / covered)), 1);
  point.sockets = start->topology.socket_limit();
  // The samples that straddle the start and the end are left out, and the rest stand for the whole run.
  const double scale = point.measured.time / covered;
  for (double* count :
       {&point.counts.instructions, &point.counts.cycles, &point.counts.misses, &point.counts.stall_cycles})
    *count *= scale;
  return point;
}

std::vector<Frequency> choose_caps(const ClockDomain& domain, Frequency full_speed, std::size_t count) {
  std::vector<Frequency> steps = domain.steps;
  std::erase_if(steps, [&](Frequency step) { return step > full_speed * 0.98; });
  count = std::min(count, steps.size());
  std::vector<Frequency> caps;
  for (std::size_t i = 1; i <= count; ++i) caps.push_back(steps[i * steps.size() / count - 1]);
  return caps;
}

struct Setting {
  Cap core;
  Cap uncore;
};

/// Full speed, and then each knob with the other at its top.
std::vector<Setting> choose_settings(const Rig& rig, Frequency full_speed, std::size_t clocks) {
  std::vector<Setting> settings{{}};
  for (const Frequency cap : choose_caps(rig.clocks(), full_speed, clocks - 1)) settings.push_back({cap, std::nullopt});
  if (!rig.uncore()) return settings;
  for (const Frequency cap : choose_caps(*rig.uncore(), rig.uncore()->baseline, clocks - 1))
    settings.push_back({std::nullopt, cap});
  return settings;
}

std::string csv_row(const std::string& name, const Point& point, Cap uncore) {
  const Measurement& run = point.measured;
  std::vector<std::string> cells{csv_text(name),
                                 csv_text(read_cpu_identity().name),
                                 std::to_string(point.threads),
                                 std::to_string(point.sockets),
                                 fmt::format("{:.0f}", point.clock.si() / 1e6),
                                 fmt::format("{:.4f}", run.time.count()),
                                 fmt::format("{:.0f}", point.counts.instructions),
                                 fmt::format("{:.0f}", point.counts.cycles),
                                 fmt::format("{:.2f}", (run.package / run.time).si()),
                                 fmt::format("{:.2f}", (run.dram / run.time).si()),
                                 fmt::format("{:.3f}", point.counts.misses * 64 / 1e9)};
  if (uncore) cells.push_back(fmt::format("{:.0f}", uncore->si() / 1e6));
  return csv_line(cells);
}

}  // namespace

Result<int> sweep(const Subject& subject, const SweepOptions& options) {
  const std::unique_ptr<Rig> rig = ECOS_TRY(Rig::prepare(subject));
  if (exists(options.output)) return bad_input("{}: exists already; name a new file", printable(options.output));
  const std::string name = options.name.value_or(rig->name());
  const Cap top_uncore = rig->uncore() ? Cap(rig->uncore()->baseline) : std::nullopt;
  std::string csv = "curve,cpu,cores,sockets,clock_mhz,seconds,instructions,cycles,package_w,dram_w,memory_gb";
  csv += top_uncore ? ",uncore_mhz\n" : "\n";
  Table table({">CLOCK", ">UNCORE", ">TIME", ">ENERGY", ">STALLS"});
  Json json{{"curve", name}, {"file", options.output}, {"simulated", exists("/sys/class/ecos-sim")}};

  std::vector<Setting> settings = choose_settings(*rig, rig->clocks().baseline, options.clocks);
  Point first;
  for (std::size_t i = 0; i < settings.size(); ++i) {
    const auto [cap, uncore_cap] = settings[i];
    const std::string label = uncore_cap ? "uncore " + show(uncore_cap) : show(cap);
    fmt::print(stderr, "[{}/{}] {}\n", i + 1, settings.size(), i == 0 ? "uncapped" : label);
    Point point = ECOS_TRY(measure_point(*rig, cap, uncore_cap));
    if (i == 0) {
      first = point;
      settings = choose_settings(*rig, point.clock, options.clocks);
    }
    // These name the curve that the row lies on.
    point.threads = first.threads;
    if (!cap) point.clock = first.clock;
    const Cap uncore = uncore_cap ? uncore_cap : top_uncore;
    csv += csv_row(name, point, uncore);
    // After each clock, so that an interrupted sweep loses nothing.
    ECOS_TRY(write_file(options.output, csv));
    const Measurement& run = point.measured;
    table.add({show(point.clock), show(uncore), show(run.time), show(run.package + run.dram),
               show_percent(point.counts.stall_ratio(), 0)});
    json["points"].push_back({{"clock_hz", point.clock},
                              {"uncore_hz", uncore},
                              {"time_s", run.time},
                              {"energy_j", run.package + run.dram},
                              {"stall_ratio", point.counts.stall_ratio()}});
  }
  if (subject.json) print_json(json);
  if (!subject.json) {
    fmt::print("{}{}\nScore it with: ecos-sim score --curves {}\n", json["simulated"].get<bool>() ? "Simulated\n" : "",
               table.to_string(), printable(options.output));
  }
  return 0;
}

}  // namespace ecos::bench
