#include "ecos/protocol/status.hpp"

#include "ecos/base/json.hpp"

namespace ecos {

ECOS_JSON_FIELDS(inline, CoreStatus, core, socket, cpus, clock_hz, stall_ratio, cap_hz, baseline_hz, reason,
                 explanation)
ECOS_JSON_FIELDS(inline, SocketStatus, socket, active_threads, capped_cores, clock_hz, stall_ratio, cap_hz, package_w,
                 dram_w)
ECOS_JSON_FIELDS(inline, FaultStatus, id, severity, message, remedy)
ECOS_JSON_FIELDS(extern, Status, version, host, node_type, mode, policy, max_slowdown, interval_s, paused, counters,
                 counting, driver, metrics, ticks, stuck, node_w, sockets, cores, faults)

}  // namespace ecos
