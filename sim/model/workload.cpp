#include "ecos/sim/model/workload.hpp"

#include "ecos/config/section.hpp"
#include "ecos/sim/model/shipped.hpp"

namespace ecos::sim {

Result<Workload> parse_workload(std::string_view text, const std::string& name) {
  Workload workload;
  ECOS_TRY(Section::read_text(text, printable(name), [&](Section& top) {
    top.each("phases", [&](Section& section) {
      WorkloadPhase& phase = workload.phases.emplace_back();
      section.get("length", phase.length, duration_in(Seconds(1e-3), Seconds(1e6)));
      section.require("cpi", phase.cpi, number_in(0.1, 100));
      section.get("misses_per_1000", phase.misses_per_instruction, number_in(0, 1000));
      phase.misses_per_instruction /= 1000;
      section.get("parallel_misses", phase.parallel_misses, number_in(1, 1000));
      section.get("flops_per_instruction", phase.flops_per_instruction, number_in(0, 64));
      section.get("waiting", phase.waiting, percent_in(0, 0.99));
    });
    if (workload.phases.empty()) top.reject("phases", "is missing or empty; list at least one phase");
  }));
  return workload;
}

Result<Workload> load_workload(const std::string& name_or_path) {
  return parse_workload(ECOS_TRY(description_text(Shipped::workload, name_or_path)), name_or_path);
}

}  // namespace ecos::sim
