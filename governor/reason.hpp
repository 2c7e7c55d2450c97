#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ecos {

/// Why a CPU has the cap it has, or none.
enum class Reason : std::uint8_t {
  idle,
  no_counters,
  not_writable,
  no_steps,
  observing,
  paused,
  no_job,
  job_control_group,
  job_monitor,
  job_off,
  job_cpu_freq,
  job_counters,
  fixed,
  compute_bound,
  socket_not_memory_bound,
  memory_bound,
  new_phase,
  reference,
  probing,
  no_saving,
  budget_spent,
  within_budget,
  waiting,
  surveying,
  job_gpus,
  power_limit,
};

inline constexpr std::size_t reason_count = static_cast<std::size_t>(Reason::power_limit) + 1;

/// The stable word for JSON and records.
std::string_view name_of(Reason reason);
std::optional<Reason> reason_named(std::string_view name);
/// The phrase for people.
std::string_view explain(Reason reason);

}  // namespace ecos
