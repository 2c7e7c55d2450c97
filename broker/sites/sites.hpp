#pragma once

#include <map>

#include "ecos/base/result.hpp"
#include "ecos/broker-criteria/estimates.hpp"
#include "ecos/broker/slurm/sbatch/request.hpp"

namespace ecos::broker {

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
  /// Indices into the survey's nodes.
  std::vector<std::size_t> members;
  /// The sites file limits a job's time or nodes.
  bool limited_by_file = false;
  /// Its partition is not for every job, so only Slurm can tell whether one may run there.
  bool restricted = false;
  /// It is all of a partition that has several types, for a job that fits none of them.
  bool mixed = false;

  bool on_standby() const { return restricted || mixed; }
};

/// A site of the sites file, and what asking it has shown.
struct SiteState {
  criteria::Site site;
  /// Slurm's name for it, under which its records are stored; the site's own name by default.
  std::string cluster;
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
  broker::slurm::Survey survey;
  /// There is no sites file, and this is the Slurm of this machine.
  bool implied = false;
  /// Its node types are Slurm's, since the sites file lists none.
  bool discovered = false;

  /// Only if it has a Slurm.
  Shell shell() const { return {*slurm, timeout}; }
  bool is_live() const { return slurm && site.unavailable.empty(); }
  /// The site without its node types on standby.
  criteria::Site ordinary_site() const;
  /// Whether it lies in Slurm's default partition.
  bool is_default(const criteria::NodeType& type) const;
  const NodeTypeDetails& details_of(const criteria::NodeType& type) const;
  /// Adds what sends a job to nodes of the type. `own` is what the job itself asks for.
  void aim_at(const criteria::NodeType& type, const broker::slurm::Request& own, broker::slurm::Request& request) const;

  /// The node type that a record is of, from the record's `node_type` label, its node's name and its partition.
  /// Any of them may be empty. Nothing if they do not tell. `node` may be a list such as n[1-4].
  std::optional<std::string> node_type_of(std::string_view label, std::string_view node,
                                          std::string_view partition) const;
};

/// Reads the sites file, and asks nobody. Without a path, there is one site: the Slurm of this machine.
Result<std::vector<SiteState>> load_sites(const std::string& path);
/// Asks each site's Slurm and Prometheus, all at once. A site whose Slurm does not answer in time becomes unavailable.
/// Returns warnings for the user. Call it once on what `load_sites` gave.
std::vector<std::string> survey_sites(std::vector<SiteState>& sites, Seconds now);
/// The same, but it prints the warnings, and fails if the one site is implied and does not answer.
Result<> survey_aloud(std::vector<SiteState>& sites, Seconds now);
/// Leaves only the named sites, or all if none is named.
Result<> keep_named_sites(std::vector<SiteState>& sites, const std::vector<std::string>& wanted);

}  // namespace ecos::broker
