#include "ecos/protocol/trace.hpp"

#include <algorithm>

#include "ecos/base/json.hpp"

namespace ecos {

// NOLINTBEGIN(misc-use-internal-linkage): in an unnamed namespace, argument-dependent lookup would miss these.
inline void to_json(Json& json, const ThreadSample& thread) {
  if (thread.valid)
    json = {thread.cycles, thread.stall_cycles, thread.instructions, thread.misses, thread.busy, thread.flops};
}

inline void from_json(const Json& json, ThreadSample& thread) {
  if (json.is_null()) return;
  const auto values = json.get<std::array<double, 5>>();
  thread = {true, values[0], values[1], values[2], values[3], Seconds(values[4])};
  if (json.size() > values.size()) json.at(values.size()).get_to(thread.flops);
}

inline void to_json(Json& json, const CapInForce& state) { json = Json::array({state.cap, state.writable}); }

inline void from_json(const Json& json, CapInForce& state) { state = {json.at(0).get<Cap>(), json.at(1).get<bool>()}; }

inline void to_json(Json& json, Knob knob) { json = knob_names.of(knob); }

inline void from_json(const Json& json, Knob& knob) {
  const Result<Knob> named = knob_names(json.get<std::string>());
  if (!named) throw std::invalid_argument(named.error().message);
  knob = *named;
}
// NOLINTEND(misc-use-internal-linkage)

ECOS_JSON_FIELDS(inline, Core, cpus, socket, memory_domain)
ECOS_JSON_FIELDS(inline, Topology, cores)
ECOS_JSON_FIELDS(inline, ClockDomain, cpus, baseline, steps, knob)
ECOS_JSON_FIELDS(inline, Sample, index, elapsed, weight, threads, socket_power, node_power, overhead, gpu_power)
ECOS_JSON_FIELDS(inline, TraceConstraint, cpus, hold, max_slowdown, job, nodes, gpus)
ECOS_JSON_FIELDS(inline, TraceStart, interval_s, topology, domains, version)
ECOS_JSON_FIELDS(inline, TraceTick, sample, in_force, caps, constraints, power_limit)

namespace {

bool consistent(const TraceStart& start) {
  const auto sound = [](const Core& core) {
    return !core.cpus.empty() && core.socket < 256 && core.memory_domain < max_cpus;
  };
  if (start.topology.cores.empty() || start.topology.cores.size() > max_cpus ||
      !std::ranges::all_of(start.topology.cores, sound))
    return false;
  if (!std::ranges::is_sorted(start.domains, {}, &ClockDomain::knob)) return false;
  std::array<CpuSet, knob_names.list.size()> free_by_knob;
  free_by_knob.fill(start.topology.cpus());
  for (const ClockDomain& domain : start.domains) {
    CpuSet& free = free_by_knob.at(static_cast<std::size_t>(domain.knob));
    if (!std::ranges::is_sorted(domain.steps, std::greater())) return false;
    if (domain.cpus.empty() || !std::ranges::includes(free, domain.cpus) || domain.baseline <= Frequency())
      return false;
    if (!std::ranges::all_of(domain.steps,
                             [&](Frequency step) { return step > Frequency() && step < domain.baseline; }))
      return false;
    for (const Cpu cpu : domain.cpus) free.remove(cpu);
  }
  return true;
}

bool fits(const TraceTick& tick, const TraceStart& start) {
  const std::size_t cpus = start.topology.cpu_limit();
  return tick.sample.threads.size() == cpus && tick.sample.socket_power.size() == start.topology.socket_limit() &&
         tick.sample.overhead >= Seconds() && tick.sample.index >= 0 && tick.sample.index < 1'000'000'000'000'000 &&
         (!tick.power_limit || believable(tick.power_limit)) && tick.in_force.size() == start.domains.size() &&
         tick.caps.size() == start.domains.size() &&
         std::ranges::all_of(
             tick.constraints,
             [&](const TraceConstraint& each) {
               return !each.cpus.empty() && each.cpus.back() < cpus && each.max_slowdown.value_or(0) >= 0 &&
                      each.max_slowdown <= 1;
             });
}

}  // namespace

std::string format_trace_line(const TraceLine& line) {
  Json json = std::visit([](const auto& content) { return Json(content); }, line);
  if (std::holds_alternative<TraceStart>(line)) json["format"] = "ecos-trace";
  return to_text(json) + '\n';
}

Result<TraceLine> parse_trace_line(std::string_view text, const TraceStart* start) {
  Json json = parse_json(text);
  if (json.is_object() && json["format"] == "ecos-trace") {
    if (json["version"] != 1 && json["version"] != trace_version) {
      return bad_input("the trace has version {}; replay it with the ECOS release that wrote it",
                       to_text(json["version"]));
    }
    TraceStart fresh = ECOS_TRY(decode<TraceStart>(json));
    if (!consistent(fresh))
      return bad_input("the machine that this line describes is not possible; the trace is damaged");
    return fresh;
  }
  if (!start) return bad_input("not an ECOS trace; record one with trace.file in the config");
  TraceTick tick = ECOS_TRY(decode<TraceTick>(json));
  if (!fits(tick, *start)) return bad_input("the sample does not fit the machine; the trace is damaged");
  return tick;
}

}  // namespace ecos
