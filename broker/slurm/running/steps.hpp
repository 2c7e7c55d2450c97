#pragma once

#include <span>

#include "ecos/broker/slurm/running/job.hpp"

// Steps inside the allocation in which this process runs. Slurm gives a step whole cores, so those are counted here,
// and not threads.
namespace ecos::broker::slurm {

struct Share {
  std::string node;
  std::int64_t cores = 0;

  bool operator==(const Share&) const = default;
};

struct Allocation {
  JobHandle job;
  /// The first runs the job's script, and cannot be given back.
  std::vector<Share> nodes;
  std::int64_t most_steps = 0;
  /// This process belongs to a step, which may hold cores itself.
  bool in_step = false;
};

/// It also takes the job's own sizes out of this process's variables, where srun would apply them to every step.
Result<Allocation> enter_own_allocation();

/// The words in front of a step's program. That starts once on a single node, and else once for each core.
Words step_command(const JobHandle& job, const std::string& name, std::span<const Share> shares, bool once_a_core);
/// Shell words inside a step: its number, and that of the process, from 0.
inline constexpr std::string_view own_step = "$SLURM_STEP_ID";
inline constexpr std::string_view own_rank = "$SLURM_PROCID";
/// Shell commands by which a program that starts its own ranks takes the step's cores for its job's.
std::string pose_as_job(std::span<const Share> shares);

/// Why a step did not start, by what srun said.
enum class StepTrouble : std::uint8_t { busy, no_steps_left, other };
StepTrouble step_trouble(std::string_view said);
/// Whether Slurm says in this line that it ends the step, as at the job's time limit.
bool tells_of_cancellation(std::string_view said);

/// Each is "JOB.STEP". Those that have ended are passed over.
void cancel_steps(const Words& steps);
/// Gives back all other nodes. Slurm leaves two small scripts in `folder`.
Result<> keep_only_nodes(const JobHandle& job, const Words& nodes, const std::string& folder);

}  // namespace ecos::broker::slurm
