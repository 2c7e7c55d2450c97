#pragma once

#include "ecos/ecosctl/commands.hpp"
#include "ecos/protocol/jobs/record_folders.hpp"

namespace ecos::ctl {

/// Hands over each record that the filter wants once, from its most exact copy. Returns the places that it read.
Result<std::vector<std::string>> read_records(const Common& common, const RecordFilter& filter,
                                              const RecordVisitor& visit);

}  // namespace ecos::ctl
