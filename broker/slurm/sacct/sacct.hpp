#pragma once

#include <functional>

#include "ecos/broker/slurm/queue_job.hpp"
#include "ecos/broker/slurm/sacct/dump.hpp"

namespace ecos::broker {

/// A job as sacct shows it. What the output lacks is empty or zero; `queue.submit` too.
struct SacctJob {
  QueueJob queue;
  std::string cluster;
  std::string name;
  std::string state;
  std::string node_list;
  std::int64_t nodes = 0;
  std::optional<Seconds> elapsed;
  std::optional<Energy> energy;
};

using SacctVisitor = std::function<void(const SacctJob&)>;
using SacctComplaint = std::function<void(const std::string&)>;

/// Reads sacct's output, whether parsable (with or without a header), in columns or as JSON. Steps are folded into
/// their jobs. A line that cannot be read goes to `complain` with its place, and reading goes on. Fails if the text
/// is no sacct output at all.
Result<> parse_sacct(Dump& dump, const SacctVisitor& visit, const SacctComplaint& complain);

inline constexpr std::string_view sacct_for_waits =
    "sacct -aXP -S DATE -o JobID,User,Partition,ReqCPUS,Timelimit,Submit,Start,End,State";

/// Slurm writes "no value" as zero, or as a number near the end of its type.
std::optional<Energy> sacct_energy(std::optional<double> value);
/// A job whose state is not known counts as one.
inline bool is_success(std::string_view state) { return state == "COMPLETED" || state.empty(); }

}  // namespace ecos::broker
