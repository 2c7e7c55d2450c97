#include "ecos/governor/threshold.hpp"

#include <utility>

namespace ecos {

ThresholdPolicy::ThresholdPolicy(const Topology& topology, const ThresholdSettings& settings)
    : settings_(settings), jobs_(topology.cpu_limit()) {}

void ThresholdPolicy::wish(const PolicyInput& input, std::span<ThreadWish> wishes, Effects& /*effects*/) {
  for (std::size_t i = 0; i < wishes.size(); ++i) {
    const ThreadView& thread = input.threads[i];
    const std::uint64_t job = input.constraints[thread.cpu].job;
    const bool same_job = std::exchange(jobs_[thread.cpu], job) == job;
    const double threshold = thread.in_force && same_job ? settings_.leave : settings_.enter;
    wishes[i].uncore = {std::nullopt, Reason::fixed};
    if (input.sample.threads[thread.cpu].stall_ratio() < threshold) {
      wishes[i].core = {std::nullopt, Reason::compute_bound};
    } else if (thread.neighbourhood_stalls < threshold) {
      wishes[i].core = {std::nullopt, Reason::socket_not_memory_bound};
    } else {
      wishes[i].core = {step_for(input.domains[thread.domain], settings_.cap), Reason::memory_bound};
    }
  }
}

}  // namespace ecos
