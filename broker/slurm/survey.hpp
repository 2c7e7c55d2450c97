#pragma once

#include <set>

#include "ecos/broker/shell/shell.hpp"
#include "ecos/broker/slurm/scontrol.hpp"

namespace ecos::broker::slurm {

struct Settings {
  std::string cluster;
  bool federated = false;
  bool has_accounting = false;
  /// Users see only their own jobs.
  bool private_jobs = false;
  bool whole_nodes = false;
  bool one_task_per_core = false;
  std::int64_t most_steps = 40'000;
  std::int64_t most_mib_a_cpu = 0;
  std::string plugstack;
};

/// Reads `scontrol show config`.
Settings read_settings(std::string_view text);

/// What one login learns about a cluster.
struct Survey {
  Settings settings;
  /// Sorted by name.
  std::vector<Node> nodes;
  std::vector<Partition> partitions;
  std::optional<std::vector<Reservation>> reservations;
  /// The jobs that wait or run now. Nothing unless all of them can be seen.
  std::optional<std::vector<QueueJob>> queue;
  /// Those that lift a partition's limits on a job.
  std::set<std::string> overriding_qos;
  /// Whether sbatch takes the options of ECOS. Nothing if it does not run.
  std::optional<bool> has_plugin;
  std::string user;
  std::string home = "~";

  /// Until the first of these starts.
  Seconds wait_for_reservations(const Words& names, Seconds now) const;
};

Result<Survey> survey(const Shell& shell, Seconds now, std::vector<std::string>& warnings);

/// The folder that the ECOS plugin is given for job records on this machine; empty if none.
std::string shared_records_of_plugin(const Settings& settings);

}  // namespace ecos::broker::slurm
