#pragma once

#include "ecos/base/units.hpp"
#include "ecos/broker/slurm/sbatch/options.hpp"
#include "ecos/broker/slurm/survey.hpp"

namespace ecos::broker::slurm {

/// What sbatch's options ask for a job, or for one component of a heterogeneous job. Zero and empty leave a value open.
struct Request {
  /// What --nodes allows, in rising order. Of a long range, only some.
  std::vector<std::int64_t> node_counts;
  std::int64_t tasks = 0;
  std::int64_t tasks_per_node = 0;
  std::int64_t cpus_per_task = 0;
  bool exclusive = false;
  /// Zero is no limit.
  std::optional<Seconds> time;
  std::vector<std::string> partitions;
  std::vector<std::string> clusters;
  std::vector<std::string> reservations;
  std::string name;
  std::string account;
  std::string array;
  /// Of the last option that gave a size.
  std::size_t size_line = 1;

  /// All other options, in their order.
  Options others;

  Result<> apply(const Option& option);
  /// The options that ask for this.
  Words words() const;

  // What the other options say.
  std::string qos() const { return value_of("qos"); }
  std::string tag() const { return value_of("ecos-tag"); }
  bool overcommits() const { return has("overcommit"); }
  /// Whether tasks are counted by the socket, the core or the GPU.
  bool counts_tasks_by_parts() const;
  bool takes_signals() const { return has("signal"); }
  /// It may not start at once, even on free nodes.
  bool is_deferred() const { return has("begin"); }
  std::optional<Seconds> least_time() const;
  Words named_nodes() const;
  /// Those that decide where it can run or what it holds, and that only Slurm can judge.
  Words demands() const;
  /// Those with which sbatch would not queue the script and return.
  Options clashes() const;

  // These add to the other options.
  /// Narrows the job's own choice of nodes, which `own` holds.
  void keep_to_nodes(const Request& own, const Words& features, const Words& excluded);
  void one_task_per_core() { set("ntasks-per-core", "1"); }
  void one_task_per_socket() { set("ntasks-per-socket", "1"); }
  void overcommit() { set("overcommit", std::nullopt); }
  void ignore_foreign_directives() { set("ignore-pbs", std::nullopt); }
  void end_if_a_parent_fails() { set("kill-on-invalid-dep", "yes"); }
  void set_nice(int nice) { set("nice", std::to_string(nice)); }
  void set_comment(const std::string& text) { set("comment", text); }
  void set_tag(const std::string& text) { set("ecos-tag", text); }
  void set_mode(const std::string& mode) { set("ecos", mode); }
  void drop_plugin_options();
  void mail_to(const Words& addresses);
  /// A pattern's relative path starts in the working folder.
  void set_output(const std::string& pattern) { set("output", pattern); }
  void set_error(const std::string& pattern) { set("error", pattern); }
  /// Those below the working folder in which its output is to go.
  Words stream_folders() const;
  /// Slurm reads the working folder's name as a part of each stream's pattern. This keeps a % in it from counting.
  void protect_streams(const Request& own, const std::string& folder, bool is_array);

  // By an option's name, for this folder.
  bool has(std::string_view option) const;
  std::string value_of(std::string_view option) const;
  void set(const std::string& option, std::optional<std::string> value);

  bool operator==(const Request&) const = default;
};

std::int64_t least_nodes(const Request& request);
/// No job that asks this of so many such nodes gets fewer CPUs, unless it has whole nodes.
std::int64_t least_cpus(const Request& request, std::int64_t nodes, const Node& node, const Settings& settings);

/// The command that queues the components, but for its script. Without the plugin, the options of ECOS among them and
/// among `in_script` go as variables.
Words sbatch_command(std::vector<Request> components, bool has_plugin, const Options& in_script);

}  // namespace ecos::broker::slurm
