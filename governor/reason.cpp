#include "ecos/governor/reason.hpp"

#include <algorithm>
#include <array>

namespace ecos {
namespace {

struct Wording {
  std::string_view name;
  std::string_view phrase;
};

constexpr std::array<Wording, reason_count> wordings{{
    {"idle", "idle"},
    {"no_counters", "no trustworthy counters"},
    {"not_writable", "the limit cannot be written now"},
    {"no_steps", "no clock lies between the floor and the baseline"},
    {"observing", "the daemon only observes (mode: observe)"},
    {"paused", "paused by the operator"},
    {"no_job", "no job here asks for ECOS (jobs.default)"},
    {"job_control_group", "the job was drawn for the site's control group, which is only monitored"},
    {"job_monitor", "the job is only monitored"},
    {"job_off", "ECOS is off for the job"},
    {"job_cpu_freq", "the job sets its own clock with --cpu-freq"},
    {"job_counters", "a job uses the counters itself"},
    {"fixed", "fixed cap"},
    {"compute_bound", "compute-bound: few memory stalls"},
    {"socket_not_memory_bound", "the socket as a whole is not memory-bound"},
    {"memory_bound", "memory-bound"},
    {"new_phase", "the program changed phase; measuring it at full speed"},
    {"reference", "measuring full speed for comparison"},
    {"probing", "trying this clock to learn its cost"},
    {"no_saving", "no lower clock saves energy"},
    {"budget_spent", "the slowdown budget allows no lower clock now"},
    {"within_budget", "saves energy within the slowdown budget"},
    {"waiting", "it waits much for other ranks or the network, so a lower clock costs little"},
    {"surveying", "at full speed between the survey's trials"},
    {"job_gpus", "a job holds GPUs, whose transfers pass through the uncore"},
    {"power_limit", "the node's power limit sets the clocks"},
}};

}  // namespace

std::string_view name_of(Reason reason) { return wordings.at(static_cast<std::size_t>(reason)).name; }

std::optional<Reason> reason_named(std::string_view name) {
  const auto* found = std::ranges::find(wordings, name, &Wording::name);
  return found == wordings.end() ? std::nullopt : std::optional(static_cast<Reason>(found - wordings.begin()));
}

std::string_view explain(Reason reason) { return wordings.at(static_cast<std::size_t>(reason)).phrase; }

}  // namespace ecos
