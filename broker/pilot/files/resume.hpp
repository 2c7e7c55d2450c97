#pragma once

#include "ecos/broker/pilot/files/journal.hpp"
#include "ecos/broker/pilot/schedule/schedule.hpp"

namespace ecos::broker {

/// Adds the jobs, and then what their finished tasks have added in earlier runs. A task that runs again adds its own
/// anew, when their input is ready. `adder` is the running task that adds these, if any.
Result<> add_with_earlier_work(Schedule& schedule, std::vector<PilotJob> jobs, PilotJournal& journal,
                               const std::string& adder = "");

}  // namespace ecos::broker
