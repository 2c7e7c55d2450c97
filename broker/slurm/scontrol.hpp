#pragma once

#include <vector>

#include "ecos/broker/slurm/queue_job.hpp"

// Reads what scontrol and squeue print about a cluster. Times are in UTC.
namespace ecos::broker::slurm {

/// An offline node is drained or under maintenance; a node that is down has failed.
enum class NodeHealth : std::uint8_t { up, offline, down };

struct Node {
  std::string name;
  NodeHealth health = NodeHealth::up;
  /// What Slurm hands out and calls CPUs. These are hardware threads where Slurm counts those.
  std::int64_t cores = 0;
  std::int64_t threads_per_core = 1;
  std::int64_t sockets = 0;
  /// Those that a job without a reservation could get now.
  std::int64_t free_cores = 0;
  std::int64_t memory_mib = 0;
  /// Offline for no other reason than a maintenance reservation.
  bool in_maintenance = false;
  /// Sorted.
  std::vector<std::string> features;
  std::vector<std::string> partitions;
};

struct Partition {
  std::string name;
  /// In lower case.
  std::string state;
  bool is_default = false;
  /// Hidden from this user, only for root, or only inside a reservation.
  bool restricted = false;
  /// Every job gets whole nodes.
  bool exclusive = false;
  std::int64_t min_nodes = 0;
  /// Zero is no limit.
  std::int64_t most_mib_a_cpu = 0;
  std::int64_t most_mib_a_node = 0;
  std::optional<Seconds> max_time;
  std::optional<std::int64_t> max_nodes;
  std::optional<std::int64_t> max_cores_per_node;
};

struct Reservation {
  std::string name;
  bool maintenance = false;
  Seconds from{};
  Seconds to{};
  /// After this time it comes again.
  std::optional<Seconds> period;
  /// Only for maintenance. Sorted.
  std::vector<std::string> nodes;
  bool all_nodes = false;
};

/// Sorted by name.
std::vector<Node> read_nodes(std::string_view text);
std::vector<Partition> read_partitions(std::string_view text);
/// `now` places relative times. Maintenance that cannot be read is left out with a warning.
std::vector<Reservation> read_reservations(std::string_view text, Seconds now, std::vector<std::string>& warnings);

inline constexpr std::string_view queue_format = "%i|%u|%P|%T|%C|%l|%V|%S";
/// Reads squeue's lines in `queue_format`. Those that cannot be read are left out with a warning.
std::vector<QueueJob> read_queue(std::string_view text, Seconds now, std::vector<std::string>& warnings);

}  // namespace ecos::broker::slurm
