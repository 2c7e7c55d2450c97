#pragma once

#include "ecos/broker/sites/sites.hpp"

// Reads what Slurm's commands print. A record of scontrol's may be on one line or on several. Times are in UTC.
namespace ecos::broker::scontrol {

struct Partition {
  std::string name;
  /// In lower case.
  std::string state;
  bool is_default = false;
  /// Only for root, or only inside a reservation.
  bool restricted = false;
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
std::vector<SiteNode> read_nodes(std::string_view text);
std::vector<Partition> read_partitions(std::string_view text);
/// `now` places relative times. Maintenance that cannot be read is left out with a warning.
std::vector<Reservation> read_reservations(std::string_view text, Seconds now, std::vector<std::string>& warnings);

inline constexpr std::string_view queue_format = "%i|%u|%P|%T|%C|%l|%V|%S";
/// Reads squeue's lines in `queue_format`. Those that cannot be read are left out with a warning.
std::vector<QueueJob> read_queue(std::string_view text, Seconds now, std::vector<std::string>& warnings);

/// The names in a list such as "a[01-03,7],r[1-2]n[1-4]". Nothing if it is malformed or has over a million.
std::optional<std::vector<std::string>> expand_hosts(std::string_view list);

}  // namespace ecos::broker::scontrol
