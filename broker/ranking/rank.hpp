#pragma once

#include "ecos/base/json.hpp"
#include "ecos/base/parse.hpp"
#include "ecos/broker-criteria/rank.hpp"
#include "ecos/broker/ranking/knowledge.hpp"

namespace ecos::broker {

enum class Aim : std::uint8_t { time, energy, core_hours };
inline constexpr Names<Aim, 3> aim_names{{"time", "energy", "core-hours"}};

/// The flags that say how to choose. Each beats what the job file says.
struct ChoiceOptions {
  std::string job;
  /// Empty for the Slurm of this machine.
  std::string sites;
  std::string database = History::default_path();
  /// By `Aim`.
  std::optional<std::array<double, 3>> weights;
  std::optional<Seconds> max_time;
  std::optional<Energy> max_energy;
  std::optional<double> max_core_hours;
  std::optional<std::string> application;
  std::optional<double> input_bytes;
  std::optional<Seconds> now;

  criteria::Task applied_to(criteria::Task task) const;
};

/// A job file, and the sites among which it is to choose.
struct Choice {
  Job job;
  std::unique_ptr<Knowledge> knowledge;

  static Result<Choice> load(const ChoiceOptions& options);
};

/// "energy", or "time=1,energy=2".
Result<std::array<double, 3>> parse_weights(std::string_view text);

struct RankOptions {
  ChoiceOptions choice;
  /// How many rows of each task the table shows.
  std::size_t top = 10;
  std::optional<std::string> svg;
  bool json = false;
};

Result<int> run_rank(const RankOptions& options);

struct RankedTask {
  std::string id;
  criteria::Ranking ranking;
  /// What is not checked in a row that Slurm has not judged.
  Words demands;
};

Json allocation_json(const criteria::Allocation& allocation, const Words& demands);
/// "eagle/haswell_64: 75 nodes".
std::string describe_placements(const criteria::Allocation& allocation);
std::string ranking_table(const RankedTask& task, std::size_t top);
std::string ranking_svg(std::span<const RankedTask> tasks, const std::string& title);

}  // namespace ecos::broker
