#pragma once

#include <map>

#include "ecos/base/result.hpp"
#include "ecos/broker-criteria/estimates.hpp"
#include "ecos/broker/wait/queue_job.hpp"

namespace ecos::broker {

/// An offline node is drained or under maintenance; a node that is down has failed.
enum class NodeHealth : std::uint8_t { up, offline, down };

struct SiteNode {
  std::string name;
  NodeHealth health = NodeHealth::up;
  /// What Slurm hands out and calls CPUs. These are hardware threads where Slurm counts those.
  std::int64_t cores = 0;
  std::int64_t threads_per_core = 1;
  /// Those that a job without a reservation could get now.
  std::int64_t free_cores = 0;
  std::int64_t memory_mib = 0;
  /// Offline for no other reason than a maintenance reservation.
  bool in_maintenance = false;
  /// Sorted.
  std::vector<std::string> features;
  std::vector<std::string> partitions;

  bool operator==(const SiteNode&) const = default;
};

/// What the ranking need not know about a node type.
struct NodeTypeDetails {
  /// ECOS's `node_type` in records and metrics. If it is empty, the type's name is tried.
  std::string label;
  /// The Slurm features that pick the type's nodes from its partition.
  std::vector<std::string> features;
  /// The partition's nodes that have these features and yet are of another type.
  std::vector<std::string> excluded;
  /// The partition's state in lower case. Empty until Slurm has answered.
  std::string state;
  /// Indices into SiteState::nodes.
  std::vector<std::size_t> members;
};

/// A site of the sites file, and what asking it has shown.
struct SiteState {
  criteria::Site site;
  /// Slurm's name for it, under which its records are stored; the site's own name by default.
  std::string cluster;
  /// The jobs that wait or run now. Nothing if the site has no Slurm to ask.
  std::optional<std::vector<QueueJob>> queue;
  /// The words in front of a command for the site; none if its Slurm is local. Nothing if it has no Slurm.
  std::optional<std::vector<std::string>> slurm;
  /// For Slurm's answer, and again for that of Prometheus.
  Seconds timeout{10};
  /// These four are empty if the file does not give them.
  std::string account;
  std::string work_dir;
  std::string records;
  std::string prometheus;
  Seconds prometheus_window{86400};
  /// By the node type's name.
  std::map<std::string, NodeTypeDetails> details;
  /// Empty until Slurm has answered.
  std::vector<SiteNode> nodes;
  /// How many Slurm has, for maintenance or not.
  std::optional<std::size_t> reservations;

  const NodeTypeDetails& details_of(const criteria::NodeType& type) const;
  /// The options that send a job to nodes of the type: account, partition, constraint and excluded nodes.
  std::vector<std::string> sbatch_target(const criteria::NodeType& type) const;

  /// The node type that a record is of, from the record's `node_type` label, its node's name and its partition.
  /// Any of them may be empty. Nothing if they do not tell. `node` may be a list such as n[1-4].
  std::optional<std::string> node_type_of(std::string_view label, std::string_view node,
                                          std::string_view partition) const;
};

/// Reads the sites file, and asks nobody.
Result<std::vector<SiteState>> load_sites(const std::string& path);
/// Asks each site's Slurm and Prometheus, all at once. A site whose Slurm does not answer in time becomes unavailable.
/// Returns warnings for the user. Call it once on what `load_sites` gave.
std::vector<std::string> survey_sites(std::vector<SiteState>& sites, Seconds now);
/// The wait that `sbatch --test-only` foresees. Nothing if the site has no Slurm, or gives no answer in time.
std::optional<Seconds> test_only_wait(const SiteState& site, const criteria::Request& request);

}  // namespace ecos::broker
