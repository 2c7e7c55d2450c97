#pragma once

#include <map>
#include <vector>

#include "ecos/broker/slurm/sacct/sacct.hpp"

// The parts of parse_sacct.
namespace ecos::broker {

using SacctCells = std::vector<std::string_view>;
/// By a field's name in lower case.
using SacctColumns = std::map<std::string, std::size_t, std::less<>>;

Result<> parse_sacct_json(Dump& dump, const SacctVisitor& visit, const SacctComplaint& complain);
/// A job or a step.
Result<SacctJob> read_sacct_row(const SacctColumns& columns, const SacctCells& cells);
/// Drops what the job's state rules out, and fails on times that cannot be.
Result<> settle_sacct_job(SacctJob& job);

}  // namespace ecos::broker
