#pragma once

#include <map>

#include "ecos/base/parse.hpp"

// Slurm's accounting database, through its commands.
namespace ecos::reports {

/// The last start of the latest job with some id.
struct AccountedJob {
  std::int64_t uid = 0;
  std::int64_t nodes = 0;
  std::optional<Seconds> start;
  /// Nothing while it runs or waits.
  std::optional<Seconds> end;
  /// In joules; zero where there is none.
  std::int64_t energy = 0;
  std::string comment;
};

/// Whether this Slurm can be given a job's energy, as it can from 25.11 on.
Result<bool> slurm_takes_energy();
/// By id, as Slurm writes it. An empty cluster is the local one.
Result<std::map<std::string, AccountedJob>> read_accounted(const std::string& cluster,
                                                           std::span<const std::string> ids);
Result<> write_energy(const std::string& cluster, const std::string& id, std::int64_t energy);
Result<> write_comment(const std::string& cluster, const std::string& id, const std::string& comment);

/// The comment with ECOS's figure added or renewed. One that is a JSON object stays one.
std::string with_energy(const std::string& comment, std::int64_t energy);

}  // namespace ecos::reports
