#include "ecos/protocol/status.hpp"

#include "ecos/base/json.hpp"

namespace ecos {

ECOS_JSON_FIELDS(inline, CoreStatus, core, socket, cpus, clock_hz, stall_ratio, cap_hz, baseline_hz, reason,
                 explanation, progress_measure, estimated_waiting)
ECOS_JSON_FIELDS(inline, WorkStatus, job, cpus, progress_measure, flops_share, estimated_waiting, imbalance,
                 imbalance_basis, id, suspended)
ECOS_JSON_FIELDS(inline, GpuStatus, gpu, power_w)
ECOS_JSON_FIELDS(inline, SocketStatus, socket, active_threads, capped_cores, clock_hz, stall_ratio, cap_hz, package_w,
                 dram_w)
ECOS_JSON_FIELDS(inline, UncoreStatus, socket, cpus, cap_hz, baseline_hz, reason, explanation)
ECOS_JSON_FIELDS(extern, PowerLimitStatus, limit_w, until, reason, source, state, explanation, enforced)
ECOS_JSON_FIELDS(inline, FaultStatus, id, severity, message, remedy)
ECOS_JSON_FIELDS(extern, Status, version, host, node_type, mode, policy, max_slowdown, interval_s, paused, counters,
                 counting, counts_flops, driver, metrics, ticks, stuck, node_w, sockets, cores, work, faults, pause,
                 power_limit, power_w, uncore, uncores, unsaved_order, gpus, waiting_records)

std::string PowerLimitStatus::describe() const {
  return fmt::format("{}{}{}: {}", limit_w ? show(limit_w) : "none", source == "config" ? " from the config" : "",
                     describe_terms(), explanation);
}

}  // namespace ecos
