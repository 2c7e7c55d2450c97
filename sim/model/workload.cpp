#include "ecos/sim/model/workload.hpp"

#include <filesystem>

#include "ecos/config/section.hpp"
#include "ecos/sim/model/rate_trace.hpp"
#include "ecos/sim/model/shipped.hpp"

namespace ecos::sim {
namespace {

/// Each distinct load costs the model one more solution of a memory domain at every change of a limit.
constexpr std::size_t most_rank_loads = 64;

void read_phase(Section& section, WorkloadPhase& phase) {
  section.get("length", phase.length, duration_in(Seconds(1e-3), Seconds(1e6)));
  section.require("cpi", phase.cpi, number_in(0.1, 100));
  section.get("misses_per_1000", phase.misses_per_instruction, number_in(0, 1000));
  phase.misses_per_instruction /= 1000;
  section.get("parallel_misses", phase.parallel_misses, number_in(1, 1000));
  section.get("flops_per_instruction", phase.flops_per_instruction, number_in(0, 64));
  section.get("waiting", phase.waiting, percent_in(0, 0.99));
  section.get_list("rank_loads", phase.rank_loads, number_in(1e-3, 1e3));
  if (section.has("rank_loads") && (phase.rank_loads.empty() || phase.rank_loads.size() > most_rank_loads))
    section.reject("rank_loads", fmt::format("takes 1 to {} loads, which repeat; write [1, 0.5]", most_rank_loads));
  section.get("polling_ipc", phase.polling_ipc, number_in(0.01, 10));
  section.get("polling_flops_per_instruction", phase.polling_flops_per_instruction, number_in(0, 1));
}

}  // namespace

Result<Workload> parse_workload(std::string_view text, const std::string& name, const TraceLoader& load_trace) {
  Workload workload;
  ECOS_TRY(Section::read_text(text, printable(name), [&](Section& top) {
    top.each("phases", [&](Section& section) { read_phase(section, workload.phases.emplace_back()); });
    if (workload.phases.empty()) top.reject("phases", "is missing or empty; list at least one phase");
    top.section("trace", [&](Section& trace) {
      if (!top.has("trace")) return;
      trace.require("file", workload.rates, [&](std::string_view file) { return load_trace(std::string(file)); });
      trace.get("step", workload.rate_step, duration_in(Seconds(1e-3), Seconds(1e6)));
    });
  }));
  return workload;
}

Result<Workload> parse_workload(std::string_view text, const std::string& name) {
  return parse_workload(text, name, [&](const std::string& file) {
    return load_rate_trace(std::filesystem::path(name).parent_path() / file);
  });
}

Result<Workload> load_workload(const std::string& name_or_path) {
  return parse_workload(ECOS_TRY(description_text(Shipped::workload, name_or_path)), name_or_path);
}

}  // namespace ecos::sim
