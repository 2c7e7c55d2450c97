#pragma once

#include "ecos/broker/pilot/schedule/schedule.hpp"
#include "ecos/protocol/jobs/job_messages.hpp"

namespace ecos::broker {

/// What a pilot has held and used.
struct PilotAccount {
  slurm::JobHandle job;
  Seconds elapsed{};
  /// The cores that it held from each of these times on.
  std::vector<std::pair<Seconds, std::int64_t>> capacity;
  Words given_back;
  std::int64_t steps = 0;
  bool shared_steps = false;
  /// The whole job's, from each node that answered.
  std::vector<JobView> views;
  std::size_t nodes = 0;
  std::string why_no_energy;
};

void print_pilot_summary(const Schedule& schedule, const PilotAccount& account, bool json);
/// The tasks of a simulated run, in the order of their starts.
void print_pilot_order(const Schedule& schedule, bool json);
/// Utilisation against time, coloured by the phase of Algorithm 1.
std::string utilisation_svg(const Schedule& schedule, const PilotAccount& account, const std::string& title);

}  // namespace ecos::broker
