#pragma once

#include "ecos/protocol/jobs/job_record.hpp"

// A record as the index holds it, which reads ten times faster than its line. It is for this build and machine alone.
namespace ecos::reports {

/// Changes with the record's fields.
std::size_t packed_layout();
void pack_record(const JobRecord& record, std::string& bytes);
/// Reuses the record's memory. False if the bytes are damaged.
bool unpack_record(std::string_view bytes, JobRecord& record);

}  // namespace ecos::reports
