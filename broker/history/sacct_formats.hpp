#pragma once

#include "ecos/broker/history/sacct.hpp"

// The parts of parse_sacct.
namespace ecos::broker {

struct SacctSink {
  const std::string& name;
  const std::function<void(const SacctJob&)>& visit;
  const std::function<void(const std::string&)>& complain;
};

Result<> parse_sacct_json(std::string_view text, const SacctSink& sink);

/// Drops what the job's state rules out, and fails on times that cannot be.
Result<> settle_sacct_job(SacctJob& job);
/// Slurm writes "no value" as zero, or as a number near the end of its type.
std::optional<Energy> sacct_energy(std::optional<double> value);

}  // namespace ecos::broker
